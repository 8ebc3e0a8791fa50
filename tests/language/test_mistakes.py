import pytest

from bugs.errors import BugsError, Source
from bugs.language import parse


def refusal(text):
    with pytest.raises(BugsError) as caught:
        parse(Source("m.bug", text))
    return caught.value


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("if (a > 0) { y <- 1 }", "ifelse"),
        ("if (a) { y <- 1 }", "ifelse"),
        ("if (a[1] == 0) y <- 1", "ifelse"),
        ("y <- if (a) 1 else 2", "ifelse"),
        ("while (a < 3) { y <- 1 }", "no if or while"),
        ("for (i in 1:3) y[i] <- 1", "needs braces"),
        ("for i in 1:3 { y[i] <- 1 }", "for (i in 1:n)"),
        ("for (i = 1:3) { y[i] <- 1 }", "for (i in 1:n)"),
        ("y <- a %% 2", "trunc(a / b)"),
        ("y <- a & b", "&&"),
        ("y <- d$x", "each column"),
        ("y <- “a”", "quotation marks"),
        ("y <- a − 1", "minus sign: type - in its place"),
        ("y <- f（1）", "type ( in its place"),
        ("μ <- 1", "plain ASCII"),
        ("y <- 2x", "2 * x"),
        ("y <- 2(x + 1)", "needs its *"),
        ("y <- 1L", "without L"),
        ("y <- 1 // note", "comments start with #"),
        ("y <- 1 /* note", "never closed"),
        ("y ~ dnorm(mean = 0, 1)", "no names"),
        ("y ~ dnorm(0, 1) T(0)", "comma"),
        ("y <- x T(0, )", "right after a distribution"),
        ("y ~ a + b", "use <-"),
        ("y ~ dnorm(0, 1) + 2", "give the draw a name"),
        ("log(y) ~ dnorm(0, 1)", "transform data"),
        ("sqrt(y) <- 1", "link functions"),
        ("y <- x[1][2]", "x[i, j]"),
        ("y <- dim(x)[2]", "only a name can be indexed"),
        ("y <- 0 < a < 1", "cannot be chained"),
        ("y < - 1", "without a space"),
        ("y += 1", "defined once"),
        ("y <- a + + b", "a term on each side"),
        ("data[1] <- 1", "reserved"),
        ("y ~ dnorm(data[1], 1)", "reserved"),
        ("y ~ dnorm(0, 1))", "closes nothing"),
        ("y <- x[1)", "the [ on line 3 (column 7) is still open"),
        ("y ~ dnorm(0 1)", "a comma"),
        ("y ~ dnorm(0, )", "expected an expression"),
    ],
)
def test_a_mistake_gets_its_line_and_advice(line, advice):
    error = refusal(f"model {{\na ~ dbern(0.5)\n{line}\n}}\n")
    assert error.position.line == 3
    assert advice in error.hint


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("# nothing\n", "holds no model"),
        ("y ~ dnorm(0, 1)", "model { ... }"),
        ("m <- function() { y ~ dnorm(0, 1) }", "leave out the R code"),
        ("data { int N; }", "Stan"),
        ("model { y <- 1 }\nlist(N = 3)", "files of their own"),
        ("model { y <- 1 }\ndata { n <- 2 }", "come before model"),
        ("model { y <- 1 }\nz <- 2 }", "a } too many"),
        ("model {\n  y ~ dnorm(0, 1\n  z <- 2\n}", "the ( on line 2"),
        ("model {\n  for (i in 1:2) {\n    y[i] <- 1\n  z <- 2\n}", "the '{' on line 2 is never closed"),
        ("model {\n  for (i in 1:2) {\n    y[i] <- 1\n  }\n", "the '{' on line 1 is never closed"),
        ("var x[]; model { x[1] <- 1 }", "leaves a size blank"),
    ],
)
def test_mistakes_in_the_layout(text, words):
    assert words in str(refusal(text))
