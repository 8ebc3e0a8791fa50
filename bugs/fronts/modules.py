"""The modules and factories of JAGS, which scripts load and switch.

Every distribution and monitor is always available and the planner chooses the samplers, so these settings are kept
and listed but change no draws.
"""

from bugs.errors import BugsError, suggestion, warn

JAGS_VERSION = "4.3.1"
FACTORY_TYPES = ("sampler", "monitor", "rng")
FACTORIES = {
    "basemod": {
        "sampler": "base::Finite base::Slice",
        "monitor": "base::Variance base::Mean base::Trace",
        "rng": "base::BaseRNG",
    },
    "bugs": {
        "sampler": "bugs::BinomSlice bugs::RW1 bugs::Censored bugs::Sum bugs::DSum bugs::Conjugate bugs::Dirichlet "
        "bugs::MNormal"
    },
    "dic": {"monitor": "dic::WAIC dic::PDTrace dic::PD dic::Deviance"},
    "glm": {"sampler": "glm::Holmes-Held glm::Generic glm::ScaledWishart glm::ScaledGamma"},
    "lecuyer": {"rng": "lecuyer::RngStream"},
    "mix": {"sampler": "mix::LDA mix::DirichletCat mix::TemperedMix"},
    "msm": {},
}


class Modules:
    def __init__(self) -> None:
        self.loaded = ["basemod", "bugs"]
        self.states: dict[str, bool] = {}

    def load(self, name: str) -> bool:
        """Whether there is such a module. If not, warn."""
        if name not in FACTORIES:
            advice = suggestion(name, FACTORIES) or f"the modules are {', '.join(FACTORIES)}"
            warn(f"there is no module {name}; {advice}")
        elif name not in self.loaded:
            self.loaded.append(name)
        return name in FACTORIES

    def unload(self, name: str) -> None:
        self.loaded = [module for module in self.loaded if module != name]

    def factories(self, kind: str) -> dict[str, bool]:
        """Whether each factory of the loaded modules is on, the last loaded first."""
        if kind not in FACTORY_TYPES:
            raise BugsError(f"there are no factories of type {kind}", hint=f"the types are {', '.join(FACTORY_TYPES)}")
        names = [name for module in reversed(self.loaded) for name in FACTORIES[module].get(kind, "").split()]
        return {name: self.states.get(name, True) for name in names}

    def set_factory(self, name: str, kind: str, on: bool) -> None:
        if name in self.factories(kind):
            self.states[name] = on
        else:
            warn(f"no loaded module has the {kind} factory {name}")
