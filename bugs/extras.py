"""Libraries that are installed only by those who want them."""

import importlib
from types import ModuleType

from bugs.errors import BugsError


def import_extra(module: str, purpose: str = "this") -> ModuleType:
    library = module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except ImportError as error:
        hint = f"install it with: pip install {library}"
        raise BugsError(f"{purpose} needs {library} ({error})", hint=hint) from None
