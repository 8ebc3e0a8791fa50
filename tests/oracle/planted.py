"""python -m tests.oracle.planted: plant errors in the engine one at a time, and see that the tests catch each.

An error is planted in a module's text as it is imported, in a process with its own copy of the kernel cache.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from importlib.machinery import SourceFileLoader
from pathlib import Path

import click
import pytest

ROOT = Path(__file__).parents[2]
TESTS = [
    f"tests/correctness/test_{name}.py"
    for name in ("samplers", "paths", "random_models", "found_faults", "convergence")
] + ["tests/graph/test_identities.py"]
ARGUMENTS = ["-x", "-q", "--tb=no", "-p", "no:cacheprovider", *TESTS]

# name: (file in bugs/, the right text, the wrong text)
ERRORS = {
    "slice drops a tenth of its Jacobian": (
        "samplers/slice.py",
        "lane[JACOBIAN] < lane[LEVEL]",
        "lane[JACOBIAN] * 0.9 < lane[LEVEL]",
    ),
    "slice centres its interval": (
        "samplers/slice.py",
        "origin - width * random.uniform(memory)",
        "origin - width * 0.5",
    ),
    "non-centring drops its Jacobian": ("samplers/changes.py", "-0.5 * log(combined)", "0 * combined"),
    "easing in at a bound drops its Jacobian": ("samplers/changes.py", "depth - softplus(depth)", "0 * depth"),
    "a collapsed normal ignores its bounds": ("samplers/collapse.py", ".log_mass(*ends)", ".log_mass(None, None)"),
    "a normal block's determinant counts double": ("samplers/gaussian.py", "- 0.5 * log(factor", "- log(factor"),
    "a normal block's fill has the wrong sign": ("algebra/sparse.py", "np.repeat([1.0, -1.0]", "np.repeat([1.0, -0.8]"),
    "a block of logs drops its Jacobian": (
        "samplers/gaussian.py",
        "weights, np.ones(len(cells)))",
        "weights, np.zeros(len(cells)))",
    ),
    "merged squares lose their constant": ("graph/squares.py", "+ factor[..., -1])", "+ 0.9 * factor[..., -1])"),
    "a random interval's Jacobian lacks its length": ("samplers/changes.py", "log(span) + y - 2", "y - 2"),
    "a matrix's Jacobian is off by one": (
        "samplers/changes.py",
        "2 * (side - np.arange(side))",
        "2 * (side - np.arange(side)) - 1",
    ),
    "the last child is missed": (
        "samplers/sites.py",
        "own = Builder(density.graph), owner >= 0",
        "own = Builder(density.graph), (owner >= 0) & ((np.arange(len(owner)) < len(owner) - 1) | (len(owner) < 3))",
    ),
    "dependent nodes move in lockstep": (
        "samplers/sites.py",
        "if yields and owner[child] != FREE:",
        "if yields and owner[child] != FREE and done == 0:",
    ),
    "the truncation constant is left out": (
        "graph/stochastics.py",
        "return kept - require_nonnegative(kept + FAINTEST)",
        "return kept * 0",
    ),
    "a cached gradient goes stale": (
        "samplers/hamiltonian.py",
        "    return changed\n",
        "    return changed and memory[row[PATH.learning_rate]] > 0\n",
    ),
    "the last leapfrog kick is a whole step": (
        "samplers/leapfrog.py",
        "2.0 * half_kick if done < count else half_kick",
        "2.0 * half_kick",
    ),
    "a warp's Jacobian is left out": (
        "samplers/warps.py",
        "product *= spare[STRETCHES + k] /",
        "product *= 1.0 /",
    ),
    "a count's tilt is left out": (
        "samplers/leapfrog.py",
        "tilts *= 1.0 + _tilt(",
        "tilts *= 1.0 + 0.0 * _tilt(",
    ),
    "a proposal's density is too flat": (
        "samplers/independence.py",
        "0.5 * (freedom + row[LEAP.size])",
        "0.5 * freedom",
    ),
    "a rejected leg keeps its direction": ("samplers/hamiltonian.py", "leapfrog.reverse(row, present)", "pass"),
    "summed-out nodes are not redrawn before others read them": (
        "planner/plan.py",
        "[*self._guarded([path.update, *redraw]), *regular]",
        "[*self._guarded([path.update]), *regular, *self._guarded(self.summed)]",
    ),
    "a gamma's shape is off by one": ("samplers/conjugate.py", "power[:, 0] + 1, -slope", "power[:, 0] + 2, -slope"),
    "a Wishart's degrees of freedom are off by one": ("samplers/conjugate_blocks.py", "+ (side + 1))", "+ side)"),
    "a product of linear terms passes for linear": (
        "samplers/statistics.py",
        "X | X_SQUARED if union == X else OTHER",
        "X | X_SQUARED if union & ~(X | X_SQUARED) == 0 else OTHER",
    ),
    "division by x passes for linear": ("samplers/statistics.py", "(op == DIVIDE and b) or ", ""),
    "elimination maximises instead of summing": (
        "samplers/elimination.py",
        "log_sum_exp(table).array",
        "peak(table).array",
    ),
    "a censored count includes its limit": ("graph/censoring.py", "np.floor(low) + 1", "np.floor(low)"),
    "censored values lose their probability": (
        "graph/posterior.py",
        "(nodes, nodes.log_mass(builder))",
        "(nodes, nodes.log_mass(builder) * 0)",
    ),
    "a move that breaks a constraint is not undone": (
        "samplers/relaxation.py",
        "run(memory, field(row, UNDO.restore))",
        "pass",
    ),
    "a sampler never moves": ("samplers/conjugate.py", "x + step if abs(step) < inf", "x + step if abs(step) == inf"),
}


def plant(name):
    file, right, wrong = ERRORS[name]
    path, original = ROOT / "bugs" / file, SourceFileLoader.get_code
    text = path.read_text(encoding="utf-8")
    if text.count(right) != 1:
        raise click.ClickException(f"{file} no longer has this text exactly once: {right}")
    code = compile(text.replace(right, wrong), str(path), "exec")
    SourceFileLoader.get_code = lambda self, module: code if Path(self.path) == path else original(self, module)


def is_caught(name):
    """Only a failed check counts. A crash shows that the planted text is out of date."""
    from bugs.native.jit import cache_folder

    with tempfile.TemporaryDirectory() as cache:
        shutil.copytree(cache_folder(), cache, dirs_exist_ok=True)
        command = [sys.executable, "-m", "tests.oracle.planted", "--here", name]
        environment = os.environ | {"BUGS_CACHE_DIR": cache, "COLUMNS": "400"}
        done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    failure = "".join(line for line in done.stdout.splitlines() if line.startswith(("FAILED", "ERROR")))
    caught = "Fault: " in failure or "assert " in failure
    print(f"{'caught' if caught else 'MISSED'}: {name}\n    {failure or done.stderr.strip()}", flush=True)
    return caught


@click.command()
@click.argument("words", default="")
@click.option("--here", is_flag=True, help="Plant the error of exactly this name in this process.")
def main(words, here):
    """Plant each error whose name contains WORDS."""
    if here:
        plant(words)
        sys.exit(pytest.main(ARGUMENTS))
    if subprocess.run([sys.executable, "-m", "pytest", *ARGUMENTS], cwd=ROOT).returncode:
        raise click.ClickException("the tests must pass before an error is planted")
    caught = [is_caught(name) for name in ERRORS if words in name]
    print(f"{sum(caught)} of {len(caught)} planted errors were caught")
    sys.exit(not all(caught))


if __name__ == "__main__":
    main()
