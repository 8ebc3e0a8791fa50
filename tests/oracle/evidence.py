"""From many p-values to a verdict with a known false-alarm rate."""

import numpy as np

LEVEL = 0.01
EFFORTS = (1, 4, 16)


class Fault(AssertionError):
    """The engine did something that the model does not allow."""


def smallest(p_values):
    """The name of the smallest p-value, and that value adjusted for their number (Bonferroni)."""
    name = min(p_values, key=lambda name: np.nan_to_num(p_values[name]), default="")
    return name, min(1.0, np.nan_to_num(p_values.get(name, 1.0)) * max(1, len(p_values)))


def retest(test):
    """Raise a Fault if `test(effort)`, which gives named p-values, rejects three times running on fresh draws.

    A correct engine fails with probability at most LEVEL^3, one in a million. Returns how many rounds were needed.
    """
    rejections = []
    for effort in EFFORTS:
        name, p = smallest(test(effort))
        if p > LEVEL:
            return len(rejections) + 1
        rejections.append(f"{name} (p = {p:.1g})")
    raise Fault("; then ".join(rejections))
