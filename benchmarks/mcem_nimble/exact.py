"""Maximum likelihood estimates and standard errors for models/, from closed forms or Gauss-Hermite quadrature."""

MAXIMA = {
    "pump": {"alpha": (0.822965, 0.3552), "beta": (1.261653, 0.7918)},
    "booth_hobert": {"beta": (6.132163, 1.3423), "v": (1.766461, 1.5975)},
    "seeds": {
        "a0": (-0.548432, 0.1666),
        "a1": (0.096989, 0.2780),
        "a2": (1.337039, 0.2369),
        "a12": (-0.810457, 0.3852),
        "sigma": (0.236242, 0.1101),
    },
    "polls2022_korean": {"mu": (-2.149960, 0.6068), "tau": (2.528129, 0.5077)},
    "rat_tumor": {"alpha": (2.341615, 0.7908), "beta": (14.114806, 4.7753)},
}
