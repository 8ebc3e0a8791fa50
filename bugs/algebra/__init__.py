"""Expression graphs in flat arrays: building, simplifying and differentiating them."""
