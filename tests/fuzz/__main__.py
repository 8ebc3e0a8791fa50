"""Fuzz a parser: python -m tests.fuzz model --minutes 10. Anything but a quick result or BugsError is a finding."""

import sys
import tempfile
import time
import traceback
from importlib import import_module
from pathlib import Path

import click

from tests.fuzz.mutation import trials

TARGETS = sorted(path.stem.removeprefix("target_") for path in Path(__file__).parent.glob("target_*.py"))
SLOW_SECONDS = 2


@click.command(help=__doc__)
@click.argument("target", type=click.Choice(TARGETS))
@click.option("--minutes", default=10.0, show_default=True)
@click.option("--seed", default=1, show_default=True)
def main(target, minutes, seed):
    deadline = time.monotonic() + 60 * minutes
    findings = set()
    count = 0
    for text, seconds, fault in trials(import_module(f"tests.fuzz.target_{target}"), seed):
        count += 1
        where = fault and traceback.extract_tb(fault.__traceback__)[-1]
        kind = f"{type(fault).__name__} at {where.filename}:{where.lineno}" if fault else "slow"
        if (fault or seconds > SLOW_SECONDS) and kind not in findings:
            findings.add(kind)
            with tempfile.NamedTemporaryFile(prefix=f"fuzz-{target}-", delete=False) as file:
                file.write(text.encode())
            print(f"{kind} ({seconds:.1f} s); the input is in {file.name}", flush=True)
        if time.monotonic() > deadline:
            break
    print(f"{target}: {count} inputs, {len(findings)} findings")
    sys.exit(bool(findings))


main()
