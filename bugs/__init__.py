"""JAGS for Python, only much faster."""

from importlib import import_module
from typing import Any

# A module is imported when one of its names is first used, so that `import bugs` and `bugs --help` are instant.
_EXPORTS = {
    "bugs.errors": "BugsError BugsWarning",
    "bugs.fronts.rjags": """jags_model adapt update coda_samples jags_samples recompile coef state variable_names
        list_samplers""",
    "bugs.library": """distribution function elementwise Family Counts PositiveReals Real Positive Nonnegative
        Probability Count Vector PositiveVector Weights Increasing Matrix PositiveDefinite Array""",
    "bugs.fronts.fitting": "fit fit_many",
    "bugs.fronts.checks": "assess prior_samples",
    "bugs.checking.criteria": "compare",
    "bugs.fronts.long_runs": "sample_until store_run resume_run",
    "bugs.fronts.reading": "read_run",
    "bugs.fronts.reporting": "write_report",
    "bugs.plots": "plot_trace plot_intervals plot_autocorr plot_pairs plot_predictive plot_dag",
    "bugs.em": "mcem",
    "bugs.surveys": "nonresponse nonresponse_study mwpe",
    "bugs.fronts.dic": "dic_samples diffdic",
    "bugs.fronts.settings": """read_jagsdata read_bugsdata load_module unload_module list_modules list_factories
        set_factory parallel_seeds jags_version""",
    "bugs.coda": """Samples read_coda write_coda window gelman_diag effective_size hpd_interval geweke_diag heidel_diag
        raftery_diag autocorr autocorr_diag crosscorr batch_se rejection_rate""",
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names.split()}

__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("bugs-mcmc")
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'bugs' has no attribute {name!r}")
    return getattr(import_module(_MODULE_OF[name]), name)


def __dir__() -> list[str]:
    return sorted(__all__)
