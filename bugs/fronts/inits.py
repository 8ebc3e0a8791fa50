"""Give chains their initial values and random number generators."""

import inspect
import zlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from bugs.errors import BugsError, warn
from bugs.formats import Dataset, as_dataset
from bugs.model import Model

GENERATOR = "bugs::Generator"
MAX_CHAINS = 10_000


def check_chain_count(n_chains: int) -> None:
    if not 1 <= n_chains <= MAX_CHAINS:
        raise BugsError(f"cannot run {n_chains:,} chains", hint=f"ask for 1 to {MAX_CHAINS:,}; 4 are usually enough")


def inits_by_chain(inits: Any, n_chains: int) -> list[Dataset]:
    """From one set of values for all chains, a list with a set for each, or a function that makes a set."""
    check_chain_count(n_chains)
    if callable(inits):
        given = [as_dataset(_call(inits, chain + 1)) for chain in range(n_chains)]
    else:
        given = [as_dataset(values) for values in (inits if isinstance(inits, list | tuple) and inits else [inits])]
    if len(given) == 1:
        return shared_inits(given[0], n_chains)
    if len(given) != n_chains:
        raise BugsError(
            f"there are {len(given)} sets of initial values for {n_chains} chain{'s' * (n_chains != 1)}",
            hint="give one set for all chains or one for each, or change the number of chains",
        )
    warn_of_twins(given)
    return given


def shared_inits(inits: Dataset, n_chains: int) -> list[Dataset]:
    """One set for all chains. A seed in it is the first chain's, and fixes other seeds for the rest."""
    if not is_seeded(inits):
        return [inits] * n_chains
    seeds = np.random.SeedSequence(_entropy(inits)).generate_state(n_chains - 1)
    return [inits, *(replace(inits, rng={".RNG.seed": seed}) for seed in seeds.tolist())]


def warn_of_twins(starts: Iterable[Dataset]) -> None:
    streams = [_entropy(inits) for inits in starts if is_seeded(inits)]
    if len(set(streams)) < len(streams):
        warn("some chains get the same .RNG.seed or .RNG.state, so they are not independent, and R-hat will mislead")


def is_seeded(inits: Dataset) -> bool:
    return ".RNG.seed" in inits.rng or ".RNG.state" in inits.rng


def set_inits(model: Model, inits: Dataset, chain: int) -> None:
    """Chains count from 0."""
    for name, error in inits.unusable.items():
        if name in model.shapes:
            raise error
    model.set_values(inits.arrays, chain)
    if ".RNG.state" in inits.rng:
        model.set_rng_state(chain, inits.rng[".RNG.state"])
    elif ".RNG.seed" in inits.rng:
        model.seed_chain(chain, *_entropy(inits))


def generator_inits(model: Model, chain: int) -> dict[str, np.ndarray | str]:
    """The entries that make another model's chain continue this one's stream of random numbers."""
    return {".RNG.name": GENERATOR, ".RNG.state": model.rng_state(chain)}


def _entropy(inits: Dataset) -> tuple[int, ...]:
    """The numbers that fix the stream of a seeded chain."""
    if ".RNG.state" in inits.rng:
        return tuple((np.ravel(inits.rng[".RNG.state"]) % 2**32).tolist())
    # In JAGS one seed gives different streams under different generators, and users rely on that.
    generator = zlib.crc32(inits.rng.get(".RNG.name", GENERATOR).encode(errors="replace"))
    return (generator << 31 ^ inits.rng[".RNG.seed"] % 2**32,)


def _call(function: Callable, chain: int) -> Any:
    parameters = inspect.signature(function).parameters
    if "chain" in parameters and parameters["chain"].kind is not inspect.Parameter.POSITIONAL_ONLY:
        return function(chain=chain)
    required = [p for p in parameters.values() if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD]
    return function(chain) if required else function()
