import pytest
from click.testing import CliRunner

from bugs.fronts.cli import cli

# It has a one-off draw, a discrete node, a hierarchy and a node that is drawn forward.
MODEL = """data { shift ~ dnorm(0, 1) }
model {
  for (i in 1:length(y)) {
    y[i] ~ dpois(exp(theta[i] + 0.1 * shift + 0.3 * z))
    theta[i] ~ dnorm(mu, 1 / sd^2)
  }
  z ~ dbern(0.5)
  mu ~ dnorm(0, 0.1)
  sd ~ dunif(0, 3)
  new ~ dnorm(mu + shift, 1)
}
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.bug").write_text(MODEL)
    (tmp_path / "d.csv").write_text("site,y,file\na,3,1\nb,9,1\nc,4,1\nd,15,1\ne,6,1\n")
    return tmp_path


@pytest.fixture
def command(folder):
    def invoke(*arguments, status=0):
        result = CliRunner().invoke(cli, [str(argument) for argument in arguments], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke
