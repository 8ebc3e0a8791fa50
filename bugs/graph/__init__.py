"""From a syntax tree and data to the model's graph. A statement is handled once, for all its lanes together."""
