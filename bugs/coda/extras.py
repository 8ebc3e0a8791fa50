"""Libraries that are installed only by those who want them."""

import importlib
from types import ModuleType

from bugs.errors import BugsError


def import_extra(module: str) -> ModuleType:
    library = module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise BugsError(f"this needs {library} ({error})", hint=f"install it with: pip install {library}") from None
