from pathlib import Path

from bugs.errors import Source
from bugs.language import parse

SEEDS = [
    *(path.read_text(encoding="utf-8") for path in sorted((Path(__file__).parents[2] / "models").glob("*.bug"))),
    """var a, b[n, 2];
    data { n = dim(x); for (i in c(1, 2)) { z[i] <- -x[i, ]^2 %*% w } }
    model { /* two
      lines */ a ~ dnorm(0, 1.E-3) T(0, ); logit(p) <- !a == 1 && a < .5 || b[1:n + 1, ] ** 2 }""",
    """model; { for (i in 2 : n - 1) {
      t[i] ~ dweib(r, mu[i]) C(cen[i], )
      y[i] <- sum(Y[i, 1 : i - 1]) y[i] ~ dnorm(m, 1) I(, u)
    } m ~ dflat() }""",
]
WORDS = """model data var for in if else T( I( C( log( f( x x[ [ ] ( ) { } , ; : ~ <- = == < ! + - * / ^ ** %*% %% && ||
    /* */ # 1 0.5 1e999 1e 1L . dflat() dhyper(1,2,3,4) rank(a,b)""".split()  # noqa: SIM905


def read(text):
    parse(Source("fuzz.bug", text), winbugs_data=text.startswith("model"))
