"""From a graph to a tape: rows of vector instructions that cached kernels run."""
