"""What a data file may ask of its reader."""

MAX_DEPTH = 32  # of nested lists and calls, and of an array's dimensions
MAX_GENERATED = 10_000_000  # values that a file may ask for without spelling them out, as 1:n does
