"""The functions of rjags that need no model: data files, modules, factories and seeds."""

import os
from typing import Any

import numpy as np

from bugs.formats import read_data
from bugs.fronts.arguments import whole_number
from bugs.fronts.inits import GENERATOR
from bugs.fronts.modules import JAGS_VERSION, Modules

_modules = Modules()


def read_jagsdata(file: str | os.PathLike[str]) -> dict[str, Any]:
    """The numeric variables and `.RNG` entries of a file of data or initial values, in any supported format."""
    dataset = read_data(file)
    return {**dataset.arrays, **dataset.rng}


read_bugsdata = read_jagsdata


def load_module(name: str, path: str | None = None, quiet: bool = False) -> None:
    """Note a JAGS module as loaded. What the modules offer is always available, so `path` and `quiet` do nothing."""
    _modules.load(name)


def unload_module(name: str, quiet: bool = False) -> None:
    _modules.unload(name)


def list_modules() -> list[str]:
    return list(_modules.loaded)


def list_factories(type: str) -> dict[str, bool]:
    """Whether each "sampler", "monitor" or "rng" factory of the loaded modules is on."""
    return _modules.factories(type)


def set_factory(name: str, type: str, state: bool) -> None:
    """Note a JAGS factory as on or off. To change the samplers, use `jags_model(without=...)`."""
    _modules.set_factory(name, type, bool(state))


def parallel_seeds(factory: str, nchain: int) -> list[dict[str, Any]]:
    """Initial values that give `nchain` chains independent random numbers, whichever `factory` is named."""
    seeds = np.random.default_rng().choice(2**31 - 1, size=whole_number("nchain", nchain, 1), replace=False)
    return [{".RNG.name": GENERATOR, ".RNG.seed": int(seed)} for seed in seeds]


def jags_version() -> str:
    """The version of JAGS whose language and commands are implemented."""
    return JAGS_VERSION
