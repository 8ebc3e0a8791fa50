"""From the text of a model to its syntax tree."""

from bugs.language.parser import parse, parse_variable

__all__ = ["parse", "parse_variable"]
