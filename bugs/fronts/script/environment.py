"""The commands of a script that need no model: modules, factories and folders."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from bugs.errors import BugsError
from bugs.fronts.console import say
from bugs.fronts.modules import JAGS_VERSION, Modules


class Environment:
    def __init__(self) -> None:
        self.modules = Modules()

    def greet(self) -> None:
        say(f"Welcome to JAGS {JAGS_VERSION} as spoken by bugs, on {time.ctime()}")
        for name in self.modules.loaded:
            say(f"Loading module: {name}: ok")

    # Modules

    def load(self, name: str) -> None:
        say(f"Loading module: {name}: {'ok' if self.modules.load(name) else 'file not found'}")

    def unload(self, name: str) -> None:
        say(f"Unloading module: {name}")
        self.modules.unload(name)

    def list_modules(self) -> None:
        say("\n  ".join(["Modules:", *self.modules.loaded]))

    def list_factories(self, type: str = "sampler") -> None:
        factories = self.modules.factories(type)
        width = max(map(len, ["Name", *factories]))
        say(f"{'Name':{width}} Status")
        for name, on in factories.items():
            say(f"{name:{width}}  {'on' if on else 'off'}")

    def set_factory(self, name: str, on: bool, type: str = "sampler") -> None:
        self.modules.set_factory(name, type, on)

    # Folders

    def cd(self, folder: str) -> None:
        with _folder_errors(f"change to the folder {folder}"):
            os.chdir(folder)

    def pwd(self) -> None:
        with _folder_errors("find the working folder"):
            say(os.getcwd())

    def dir(self) -> None:
        with _folder_errors("list the working folder"):
            say("\n".join(sorted(os.listdir())))


@contextmanager
def _folder_errors(action: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BugsError(f"cannot {action}: {error.strerror}") from None
