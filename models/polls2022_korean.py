"""The polls study, from CSV to report. Writes polls.html in the current folder."""

from pathlib import Path

import bugs

here = Path(__file__).parent
model = bugs.jags_model(here / "polls2022_korean.bug", here / "polls2022_korean.csv", n_chains=4, seed=1)
bugs.update(model, 1000)
samples = bugs.coda_samples(model, ["mu", "tau", "theta", "lee.wins"], n_iter=5000)

print(samples.select(["mu", "tau"]).summary())
print(samples.convergence().verdict)
print(f"The chance that Lee leads in a new poll: {samples['lee.wins'].mean():.2f}")
bugs.write_report("polls.html", model, samples, recipe="python models/polls2022_korean.py")
