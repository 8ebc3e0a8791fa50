"""Run a program on chosen cores, and watch its time and memory."""

import contextlib
import os
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
import psutil

POLL_SECONDS = 0.01
CAN_PIN = hasattr(psutil.Process, "cpu_affinity")  # macOS cannot

Clock = Literal["wall", "cpu"]


class Failed(Exception):
    """A program gave no result. The text says why."""


@dataclass(frozen=True)
class Conditions:
    """How programs are run and timed. No `cores` means all of them."""

    cores: Sequence[int] = ()
    clock: Clock = "wall"
    timeout: float = 300
    environment: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Usage:
    moments: np.ndarray  # of the polls, in seconds since the epoch
    elapsed: np.ndarray  # at each poll, on the chosen clock
    peak_mb: float

    @property
    def seconds(self) -> float:
        return float(self.elapsed[-1])

    def until_written(self, path: Path) -> float:
        """Seconds from the program's start until it wrote this file."""
        return float(np.interp(path.stat().st_mtime, self.moments, self.elapsed))


def usable_cores() -> list[int]:
    return psutil.Process().cpu_affinity() if CAN_PIN else list(range(os.cpu_count() or 1))


def run_program(command: Sequence[str | Path], folder: Path, conditions: Conditions) -> Usage:
    """Run to the end in `folder`, or raise Failed with the last lines of output."""
    log = folder / "output.log"
    with log.open("wb") as output:
        start = time.time()
        process = psutil.Popen(
            command,
            cwd=folder,
            env={**os.environ, **conditions.environment},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
        try:
            usage = _watch(process, start, conditions)
        finally:
            if process.poll() is None:
                process.kill()
                process.wait()
    if process.returncode:
        last_lines = log.read_text(encoding="utf-8", errors="replace").strip().splitlines()[-4:]
        raise Failed(f"status {process.returncode}: {' / '.join(last_lines)}")
    return usage


def _watch(process: psutil.Popen, start: float, conditions: Conditions) -> Usage:
    moments, cpu, peak = [start], [0.0], 0
    with contextlib.suppress(psutil.NoSuchProcess):
        if conditions.cores and CAN_PIN:
            process.cpu_affinity(list(conditions.cores))
        while process.poll() is None:
            cpu.append(sum(process.cpu_times()[:2]))
            moments.append(time.time())
            peak = max(peak, process.memory_info().rss)
            if (cpu[-1] if conditions.clock == "cpu" else moments[-1] - start) > conditions.timeout:
                raise Failed(f"not finished after {conditions.timeout:.0f} s")
            time.sleep(POLL_SECONDS)
    process.wait()
    polls = np.array([*moments, time.time()])
    return Usage(polls, np.array([*cpu, cpu[-1]]) if conditions.clock == "cpu" else polls - start, peak / 1e6)
