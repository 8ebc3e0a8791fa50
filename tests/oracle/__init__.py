"""An independent account of what a BUGS model means, and the checks that hold the engine to it.

Of `bugs`, the plain evaluator uses only the parser. See docs/correctness.md.
"""
