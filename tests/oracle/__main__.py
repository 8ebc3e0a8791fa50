"""python -m tests.oracle: run random models through the checks. See docs/correctness.md."""

import sys
import warnings
from collections import Counter, defaultdict

import click
import numpy as np

from bugs.errors import BugsWarning
from tests.oracle import checks, engine, invariance
from tests.oracle.case import Overflows, point
from tests.oracle.evidence import smallest
from tests.oracle.generator import generate
from tests.oracle.jags import JagsFailed, check_against_jags

POOLED_LEVEL = 1e-4


def campaign(check, first, count):
    """Run `check(case, seed)` on each model, printing failures as they come. Returns how many there were."""
    tally = Counter()
    try:
        for seed in range(first, first + count):
            try:
                tally[check(generate(seed), seed) or "passed"] += 1
            except Overflows:
                tally["beyond the plain evaluator"] += 1
            except Exception as error:  # a crash is a finding like any other
                tally["failed"] += 1
                where = " ".join(getattr(error, "__notes__", ()))
                print(f"model {seed} {where}: {type(error).__name__}: {str(error).splitlines()[0]}", flush=True)
            if tally.total() % 100 == 0:
                print(f"so far: {dict(tally)}", flush=True)
    except KeyboardInterrupt:
        print("interrupted")
    print(f"{tally.total()} models from seed {first}: {dict(tally)}")
    return tally["failed"]


def each_plan(check, case, seed):
    """Yield the result of `check` under each forced plan, each on data of its own."""
    for number, plan in enumerate(("hamiltonian", "gibbs")):
        try:
            yield plan, check(case, np.random.default_rng([seed, number]), engine.PLANS[plan])
        except Exception as error:
            error.add_note(f"({plan} plan)")
            raise


def seeds(command):
    command = click.option("--first", default=0, help="Seed of the first model.")(command)
    return main.command()(click.argument("count", type=int)(command))


@click.group()
def main():
    """Check the engine on random models. Ctrl-C prints the counts so far."""
    warnings.simplefilter("ignore", BugsWarning)


@seeds
def chains(count, first):
    """Density, balance and pooled exact invariance, under both plans."""
    pools, used = defaultdict(lambda: np.zeros(3)), Counter()

    def check(case, seed):
        for plan, outcome in each_plan(checks.check_chain, case, seed):
            used.update(list(outcome.samplers))
            for label, names in (outcome.samplers | {"all": outcome.scores}).items():
                for scores in (outcome.scores[name] for name in names if name in outcome.scores):
                    pools[f"{label}, {plan} plan"] += scores.sum(), (scores**2).sum(), scores.size

    failures = campaign(check, first, count)
    for sampler, runs in used.most_common():
        print(f"{runs:7} runs used {sampler}")
    pooled = {name: p for label, sums in pools.items() for name, p in invariance.normality(label, *sums).items()}
    name, p = smallest(pooled)
    print(f"exact invariance, {len(pooled)} pooled statistics: adjusted p = {p:.2g}, smallest for the {name}")
    sys.exit(failures > 0 or bool(p < POOLED_LEVEL))


@seeds
def copies(count, first):
    """Exact invariance on 200 independent copies of each model, under both plans."""

    def check(case, seed):
        list(each_plan(checks.check_invariance, case, seed))

    sys.exit(campaign(check, first, count) > 0)


@seeds
def jags(count, first):
    """The default plan against real JAGS."""

    def check(case, seed):
        try:
            verdict = check_against_jags(case, np.random.default_rng(seed))
        except JagsFailed as error:
            print(f"model {seed}: JAGS says {error}", flush=True)
            return "JAGS could not run"
        if verdict != "agreed":
            print(f"model {seed}: {verdict}", flush=True)
        return verdict

    sys.exit(campaign(check, first, count) > 0)


@main.command()
@click.argument("seed", type=int)
def show(seed):
    """Print a model, with the data that `chains` gives each plan."""
    case = generate(seed)
    print(case.text, *(f"{name} = {values.tolist()}" for name, values in case.constants.items()), sep="\n")
    for plan, truth in each_plan(lambda case, rng, _: case.simulate(rng), case, seed):
        print(f"{plan} plan:", {name: values.tolist() for name, values in point(case.split(truth)[0]).items()})


main()
