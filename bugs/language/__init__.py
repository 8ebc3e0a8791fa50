"""From the text of a model to its syntax tree."""

import copyreg

from bugs.language.parser import parse, parse_variable
from bugs.language.pickling import flatten
from bugs.language.syntax import Call

__all__ = ["parse", "parse_variable"]

copyreg.pickle(Call, flatten)
