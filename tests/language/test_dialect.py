import pytest

from bugs.errors import BugsError, BugsWarning, Source
from bugs.language import parse

pytestmark = pytest.mark.filterwarnings("error")

RANGE = "for (i in 1:n + 1) { x[i] <- i }"


def read(body, **options):
    return parse(Source("m.bug", f"model {{\n{body}\n}}"), **options)


@pytest.mark.parametrize(
    ("body", "dialect"),
    [
        ("x ~ dnorm(0, 1) I(0, )", "jags"),
        ("x ~ dnorm(0, 1) C(0, )", "winbugs"),
        ("x ~ dflat()", "winbugs"),
        ("x <- 2 * ranked(v[], 1)", "winbugs"),
        ("x <- rank(v[], 1)", "winbugs"),
        ("x <- rank(v[])", "jags"),
        ("x <- cut + dflat", "jags"),
        ("for (i in 1:n) { z[i] <- log(y[i]) z[i] ~ dnorm(0, 1) }", "winbugs"),
        ("for (i in 1:2) { z[i] <- 0 } for (i in 3:4) { z[i] ~ dnorm(0, 1) }", "jags"),
        ("z[1] <- 0 z[2] ~ dnorm(0, 1)", "jags"),
        ("x ~ dflat() y <- x^2 s ~ dnorm(0, 1) I(0, )", "winbugs"),
        ("y <- x[-1:1] + x[1:(n + 1), i + 1] + (1:3 + 1)", "jags"),
    ],
)
def test_signs(body, dialect):
    assert read(body).dialect == dialect


def test_the_data_or_the_user_decides_a_range():
    assert read(RANGE, winbugs_data=True).model[0].values.name == ":"
    assert read(RANGE, dialect="winbugs").model[0].values.name == ":"
    assert read(RANGE, dialect="jags", winbugs_data=True).model[0].values.name == "+"
    assert read(RANGE + " y <- n^2").model[0].values.name == "+"


def test_a_range_without_evidence_warns():
    with pytest.warns(BugsWarning, match=r"(?s)line 2 .*--dialect"):
        assert read(RANGE).model[0].values.name == "+"


@pytest.mark.parametrize("body", [RANGE, "t ~ dexp(rate) I(cut, )", "k ~ dhyper(5, 5, 3, 1)"])
def test_contradictory_signs_are_refused_where_it_matters(body):
    with pytest.raises(BugsError, match=r"(?s)data is WinBUGS, but 'ifelse' on line 3 is JAGS.*--dialect"):
        read(body + "\ny <- ifelse(a, 1, 2)", winbugs_data=True)
