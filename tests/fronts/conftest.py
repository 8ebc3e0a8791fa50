import pytest
from click.testing import CliRunner

from bugs.fronts.cli import cli

# The posterior of mu is normal with mean 1.5 and standard deviation 0.5.
MODEL = """model {
  mu ~ dnorm(0, 1)
  for (i in 1:N) {
    y[i] ~ dnorm(mu, 1)
  }
  for (i in 1:2) {
    for (j in 1:3) {
      b[i, j] <- 10 * i + j
    }
  }
  gap[2] <- mu
}
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with m.bug and d.R in it."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.bug").write_text(MODEL)
    (tmp_path / "d.R").write_text("y <- c(1, 2, 3)\nN <- 3\n")
    return tmp_path


@pytest.fixture
def command(folder):
    def invoke(*arguments, **options):
        return CliRunner().invoke(cli, arguments, catch_exceptions=False, **options)

    return invoke
