"""The structures of several statements that random models contain. `w` is the generator's Writer.

Those that make an array return its name. Their scope has one loop, or for a label perhaps none.
"""

from dataclasses import replace

import numpy as np


def weights(w, scope, size):
    """A vector of category weights."""
    way = w.pick({"dirichlet": 5, "fixed": 2, "unnormalised": 1, "scaled": 1})
    if way == "fixed" or scope.depth > 2:
        return w.numbers("positive", size) + "[]"
    name = w.name("w")
    if way == "unnormalised":
        w.add(f"{name}[i] ~ dgamma(2, 1)", scope.above(size))
        return f"{name}[1:{size}]"
    alpha = w.numbers("shape", size) + "[]" + (w.fill(" * (0.5 + <Positive>)", scope.above()) if w.often(0.2) else "")
    w.add(f"{name}[1:{size}] ~ ddirch({alpha})")
    if way == "scaled":  # a near miss of Dirichlet conjugacy
        scaled = w.name("w")
        w.add(f"{scaled}[i] <- {name}[i] * {w.numbers('positive', size)}[i]", scope.above(size))
        return scaled + "[]"
    return name + "[]"


def independent_labels(w, scope, size):
    w.budget -= 1
    name = w.name("z")
    w.add(f"{name}{scope.index} ~ dcat({weights(w, scope, size)})", scope)
    return name


def markov_labels(w, scope, size):
    if not scope.extents:
        return independent_labels(w, scope, size)
    w.budget -= 1
    name, table = w.name("z"), w.name("P")
    if w.often(0.3):  # a state is kept or left for the next one, so most transitions are impossible
        stay, same = w.fill("<Probability>", scope.above()), w.data("c", np.eye(size))
        move = f"{stay} * {same}[i,j] + (1 - {stay}) * equals(j, min(i + 1, {size}))"
        w.add(f"{table}[i,j] <- {move}", scope.above(size, size))
    else:
        w.add(f"{table}[i,1:{size}] ~ ddirch({w.numbers('shape', size)}[])", scope.above(size))
    w.add(f"{name}[1] ~ dcat({table + '[1,]' if w.often(0.3) else weights(w, scope, size)})")
    w.add(f"for (i in 2:{scope.extents[0]}) {{ {name}[i] ~ dcat({table}[{name}[i-1],]) }}")
    return name


def binomial_labels(w, scope, size):
    w.budget -= 1
    count, name = w.name("k"), w.name("z")
    w.add(f"{count}{scope.index} ~ dbin({w.fill('<probability>', scope)}, {size - 1})", scope)
    w.add(f"{name}{scope.index} <- {count}{scope.index} + 1", scope)
    return name


def sequence(first, *laters):
    """A recursion, in which @ stands for the previous value and # for the first."""

    def make(w, scope):
        name = w.name("s")
        later = w.fill(w.chance.choice(laters), scope).replace("@", f"{name}[i-1]").replace("#", f"{name}[1]")
        w.add(f"{name}[1] {w.fill(first, scope.above())}")
        w.add(f"for (i in 2:{scope.extents[0]}) {{ {name}[i] {later} }}")
        return name

    return make


def precision_matrix(w, scope, size):
    rate = w.data("R", np.eye(size) * w.chance.choice([1, 2, 4]) + w.chance.choice([0, 0.7, -0.2]))
    way = w.pick({"wishart": 5, "fixed": 2, "scaled": 1, "scaled wishart": 1, "inverted": 0.7})
    if way in ("fixed", "scaled"):
        return f"{rate}[,]" + (w.fill(" * <Positive>", scope.above()) if way == "scaled" else "")
    name = w.name("W")
    w.add(f"{name}[1:{size},1:{size}] ~ dwish({rate}[,], {size + w.chance.randint(2, 4)})")
    return {"wishart": f"{name}[,]", "scaled wishart": f"2 * {name}[,]", "inverted": f"inverse({name}[,])"}[way]


def vector_law(w, scope, mean, size):
    law = w.pick({"dmnorm({}, {})": 6, "dmnorm.vcov({}, {})": 1, "dmt({}, {}, 5)": 1})
    return law.format(mean, precision_matrix(w, scope, size))


def joint_normal(w, scope):
    (size,) = scope.extents
    if size > 3:
        return w.draw("real", scope)
    name, mean = w.name("v"), w.name("m")
    w.add(f"{mean}[i] <- {w.fill('<real>', scope)}", scope)
    w.add(f"{name}[1:{size}] ~ {vector_law(w, scope, mean + '[]', size)}")
    return name


def field(w, scope):
    """A normal vector whose precision is scaled, inverted or a mix of fixed matrices, or nearly so."""
    size, name, mean = w.chance.randint(4, 5), w.name("v"), w.name("m")
    links, apart = np.eye(size, k=1) + np.eye(size, k=-1), abs(np.arange(size) - np.arange(size)[:, None])
    matrices = {"W": links, "D": np.diag(links.sum(axis=1)), "I": np.eye(size), "A": 0.6**apart, "G": apart}
    form = w.chance.choice(
        [
            "<Positive> * ({D} - 0.9 * {W})",
            "<Positive> * ({D} - 0.95 * <Probability> * {W})",
            "({D} - 0.95 * <Probability> * {W}) / <Positive>",
            "<Positive> * ({D} - {W}) + <Positive> * {I}",
            "inverse(<Positive> * {A})",
            "<Positive> * inverse(<Probability> * {A} + 0.3 * {I})",
            "inverse(<Positive> * exp(-(0.3 + <Positive>) * {G}))",
            "<Positive> * {D} + <Positive> * {A} + {I}",
            "(-0.1 - <Positive>) * (0.9 * <Probability> * {W} - {D})",
        ]
    )
    named = {key: w.data("c", matrix) for key, matrix in matrices.items() if f"{{{key}}}" in form}
    w.budget = max(w.budget, 2)
    law = w.pick({"dmnorm({}[], {})": 4, "dmnorm.vcov({}[], {})": 1, "dmt({}[], {}, 5)": 0.5})
    w.add(f"{name}[1:{size}] ~ {law.format(mean, w.fill(form.format(**named), replace(scope, extents=())))}")
    scope = replace(scope, extents=(size,))
    w.add(f"{mean}[i] <- {w.fill('<real>', scope.above(size))}", scope)
    if w.often(0.5):
        w.observed[name] = True
    else:
        measure(w, scope, f"{name}[i]", {**NORMAL, "dpois(exp({} / 4))": 2, "dbern(step({}))": 2})


def ordered(w, scope):
    name = w.name("o")
    w.add(f"{name}[1:{scope.extents[0]}] <- sort({w.draw('real', scope)}[])")
    return name


def vectors(w, scope):
    """Multivariate observations, or correlated random effects under scalar ones."""
    (n,), size = scope.extents, w.chance.randint(2, 3)
    name, centre = w.name("v"), w.array("real", scope.above(size))
    mean = f"{w.numbers('real', size, size)} %*% {centre}[]" if w.often(0.3) else f"{centre}[]"
    w.add(f"{name}[i,1:{size}] ~ {vector_law(w, scope, mean, size)}", scope)
    if w.often(0.6):
        w.observe(name, n)
        w.observed[name] = w.observed[name][:, None]
        return
    y, x = w.name("y"), w.numbers("real", n, 2)
    law = w.chance.choice(["dnorm({}, <positive>)", "dbin(ilogit({}), 5)"])
    law = w.fill(law, scope).format(f"{name}[i,1] + {name}[i,{size}] * {x}[i,j]")
    w.add(f"for (j in 1:2) {{ {y}[i,j] ~ {law} }}", scope)
    w.observe(y, n, 2)


def regression(w, scope):
    (n,), size = scope.extents, w.chance.randint(2, 4)
    y, x, beta = w.name("y"), w.numbers("real", n, size), w.array("real", scope.above(size))
    predictor = w.chance.choice([f"inprod({x}[i,], {beta}[])", f"{x}[i,] %*% {beta}", f"sum({x}[i,] * {beta}[])"])
    law = w.chance.choice(["dnorm({}, <positive>)", "dbern(ilogit({}))", "dpois(exp(({}) / 3))", "dt({}, 2, 4)"])
    w.add(f"{y}[i] ~ {w.fill(law, scope).format(predictor)}", scope)
    w.observe(y, n)


def ragged(w, scope):
    (n,), y = scope.extents, w.name("y")
    lengths = w.data("n", [3] + [w.chance.randint(0, 3) for _ in range(n - 2)] + [1])
    law = w.chance.choice(["dnorm(<real> + j / 4, <positive>)", "dpois(<positive> * j)", "dbin(<probability>, j)"])
    w.add(f"for (j in 1:{lengths}[i]) {{ {y}[i,j] ~ {w.fill(law, scope)} }}", scope)
    w.observe(y, n, 3)


def categories(w, scope):
    (n,), size, y = scope.extents, w.chance.randint(2, 4), w.name("y")
    if w.often(0.5):
        w.observe(w.chance.choice(MOTIFS["label"][:3])(w, scope, size), n)
        return
    w.add(f"{y}[i,1:{size}] ~ dmulti({weights(w, scope, size)}, 1 + {w.constant('count', scope)})", scope)
    w.observe(y, n)
    w.observed[y] = w.observed[y][:, None]


def mixture(w, scope):
    size, y = w.chance.randint(2, 3), w.name("y")
    z = w.chance.choice(MOTIFS["label"])(w, scope.above(*scope.extents), size)
    law, *kinds = w.chance.choice(
        [
            ("dnorm({}, <positive>)", "real"),
            ("dnorm({}, {})", "real", "positive"),
            ("dpois({})", "positive"),
            ("dbin({}, 6)", "probability"),
        ]
    )
    parts = [f"{w.array(kind, scope.above(size))}[{z}[i]]" for kind in kinds]
    w.add(f"{y}[i] ~ {w.fill(law, scope).format(*parts)}", scope)
    w.observe(y, *scope.extents)
    if w.often(0.2) and any(statement.count(f"{z}[i] ~") for statement in w.statements):
        w.observed[z] = np.arange(scope.extents[0]) % 3 == 1


def detections(w, scope):
    """Occupancy and N-mixture models."""
    y, state = w.name("y"), w.name("z")
    prior, law = w.chance.choice(
        [
            ("dbern(<probability>)", "dbern({} * <probability>)"),
            ("dbern(<Probability>)", "dbin({} * <Probability>, 3)"),
            ("dpois(2 * <positive>)", "dbin(<probability>, {})"),
        ]
    )
    w.add(f"{state}[i] ~ {w.fill(prior, scope)}", scope)
    w.add(f"for (j in 1:2) {{ {y}[i,j] ~ {w.fill(law, scope).format(state + '[i]')} }}", scope)
    w.observe(y, *scope.extents, 2)


def recaptures(w, scope):
    y, alive = w.name("y"), w.name("z")
    survival, seen = w.fill("<Probability>", scope), w.fill("<probability>", scope)
    w.add(f"{alive}[i,1] <- 1", scope)
    w.add(f"for (j in 2:4) {{ {alive}[i,j] ~ dbern({survival} * {alive}[i,j-1]) }}", scope)
    w.add(f"for (j in 1:3) {{ {y}[i,j] ~ dbern({seen} * {alive}[i,j+1]) }}", scope)
    w.observe(y, *scope.extents, 3)


def change_point(w, scope):
    (n,), y, k = scope.extents, w.name("y"), w.name("k")
    law, kind = w.chance.choice([("dnorm({}, <positive>)", "real"), ("dpois({})", "positive")])
    w.add(f"{k} ~ {f'dcat({weights(w, scope.above(), n)})' if w.often(0.6) else f'dunif(0, {n})'}")
    level = f"{w.array(kind, scope.above(2))}[1 + step(i - {k})]"
    w.add(f"{y}[i] ~ {w.fill(law, scope).format(level)}", scope)
    w.observe(y, n)


def coarsened(w, scope):
    """Values that are censored on the right, known only to an interval, or rounded."""
    kind, y = w.pick({"real": 3, "positive": 4, "count": 1}), w.name("y")
    exact = w.draw(kind, scope)
    way = w.pick({"right": 5, "interval": 2, "rounded": 1, "random limit": 1})
    law = {
        "right": f"dinterval({exact}[i], <=positive>)",
        "interval": f"dinterval({exact}[i], c(0.5, 1, 2.5))",
        "rounded": f"dround({exact}[i], 0)",
        "random limit": f"dinterval({exact}[i], <Positive>)",
    }[way]
    w.add(f"{y}[i] ~ {w.fill(law, scope)}", scope)
    w.observed[y] = True
    if way in ("right", "random limit"):
        w.observed[exact] = y
    w.pool.append((kind, exact, scope.extents))


def thresholds(w, scope):
    """Probit and ordinal models by their latent values; and near misses, which leave the outcome open."""
    y, kind = w.name("y"), w.pick({"real": 5, "positive": 1, "count": 0.5})
    x = (joint_normal(w, scope) if kind == "real" and w.often(0.25) else w.draw(kind, scope)) + "[i]"
    if w.often(0.5):
        cuts, top = w.name("k"), replace(scope, extents=())
        w.budget = max(w.budget, 2)
        w.add(f"{cuts}[1] <- {w.fill('<Real>', top)}")
        w.add(f"{cuts}[2] <- {cuts}[1] + {w.fill('<Positive>', top)}")
        laws = {f"dinterval({x}, {cuts}[])": 5, f"dinterval({x}, {cuts}[1] + {x} / 3)": 1}
    else:
        laws = {
            f"dbern(step({x} - <=positive> / 2))": 4,
            f"dbern(step(1 - 2 * {x}))": 2,
            f"dbin({x} > <=positive>, 2)": 1,
            f"dbern(0.9 * step({x} - 1))": 1,
            f"dbern(step({x} - <Positive>))": 1,
            f"dbern(step(<Real> - 2 * {x} + <Real>))": 2,
            f"dbern({x} > {x} * <Probability> + <Real>)": 0.5,
            f"dinterval(<Real> - {x}, <Real>)": 1,
        }
    w.add(f"{y}[i] ~ {w.fill(w.pick(laws), scope)}", scope)
    w.observed[y] = True
    w.pool.append((kind, x[:-3], scope.extents))


NORMAL = {"dnorm({}, <positive>)": 6, "dnorm(<real> + <Real> * {}, <positive>)": 2}
NEARLY_NORMAL = {"dt({}, <positive>, 4)": 0.7, "dnorm({} * <Binary>, 1)": 0.5, "dnorm({0}, exp({0} / 9))": 0.3}


def measure(w, scope, value, laws):
    """Observations of a value, by one of some weighted laws."""
    y = w.name("y")
    w.add(f"{y}{scope.index} ~ {w.fill(w.pick(laws), scope).format(value)}", scope)
    w.observe(y, *scope.extents)


def at_least(w, scope, size):
    """Enough nodes to be integrated out, and room for parents above them."""
    w.budget = max(w.budget, 2)
    return replace(scope, extents=(max(min(scope.extents[0], 9), size),))


def normal_states(w, scope):
    """Jointly normal nodes: a chain, on logs or not, or a chain of vectors."""
    scope, way = at_least(w, scope, 5), w.pick({"chain": 3, "logs": 2, "vectors": 1})
    if way == "chain":
        laters = "~ dnorm(@, <Positive>)", "~ dnorm(<Probability> * @ + <real>, 1 + <Positive>)"
        x = sequence("~ dnorm(<real>, 1)", *laters, *laters, "~ dnorm(@, <Positive>) T(-2,)")(w, scope)
        measure(w, scope, f"{x}[i]", NORMAL | NEARLY_NORMAL)
    elif way == "logs":
        x = sequence("~ dlnorm(0, 2)", "~ dlnorm(<Probability> * log(@), 2 + <Positive>)")(w, scope)
        laws = {"dlnorm(log({} * <positive>), 2)": 3, "dnorm(log({}), <positive>)": 2, "dnorm({}, 1)": 1}
        measure(w, scope, f"{x}[i]", laws)
    else:
        x, matrix, pull = w.name("v"), precision_matrix(w, scope, 2), w.fill("<Probability>", scope.above())
        w.add(f"{x}[1,1:2] ~ dmnorm({w.numbers('real', 2)}[], {matrix})")
        w.add(f"for (i in 2:{scope.extents[0]}) {{ {x}[i,1:2] ~ dmnorm({pull} * {x}[i-1,], {matrix}) }}")
        measure(w, scope, f"({x}[i,1] - {x}[i,2] / 2)", NORMAL | NEARLY_NORMAL)


def crossed(w, scope):
    """Effects of rows and of columns, and a slope, so that many residuals share their terms."""
    scope, rows, columns = replace(at_least(w, scope, 4), extents=(4, 4)), w.name("u"), w.name("u")
    for name in rows, columns:
        w.add(f"{name}[i] ~ {w.fill('dnorm(<real>, <Positive>)', scope.above(4))}", scope.above(4))
    measure(w, scope, f"({rows}[i] + {columns}[j] * {w.constant('real', scope)})", NORMAL | NEARLY_NORMAL)


def long_regression(w, scope):
    """Many more residuals than coefficients, with precisions that are shared, shared in groups, or not shared."""
    w.budget, scope = max(w.budget, 4), replace(scope, extents=(w.chance.randint(8, 12),))
    (n,), top = scope.extents, replace(scope, extents=())
    terms = [f"{w.fill(w.pick({'<Real>': 5, '<Positive>': 1, '<Binary>': 0.5}), top)}" for _ in range(2)]
    terms = [f"{term} * {w.numbers('positive', n)}[i]" for term in terms]
    group = w.data("g", np.arange(n) % 2 + 1) + "[i]"
    terms += [f"{w.array('real', scope.above(2))}[{group}]"] if w.often(0.4) else []
    way = w.pick({"shared": 4, "grouped": 1, "own": 0.5})
    scale = f"{w.array('positive', scope.above(2))}[{group}]" if way == "grouped" else w.fill("<Positive>", top)
    precision = f"pow({scale}, i / 9)" if way == "own" else f"{scale} * <=positive>"
    measure(w, scope, " + ".join(terms), {f"dnorm({{}}, {precision})": 1})


def effects(w, scope):
    """Bounded or skewed effects under random parents. Those that are normal within their bounds may collapse."""
    scope, x = at_least(w, scope, 4), w.name("u")
    priors = [
        "dnorm(<Real>, <Positive>) T(-0.5,)",
        "dnorm(<Real> / 2, 0.5 + <Positive>) T(-1, 1.5)",
        "dnorm(0, <Positive>) T(, 0)",
        "dnorm(<Real>, 1) T(, <Positive>)",
        "dt(<Real>, <Positive>, 5) T(-1,)",
        "dlogis(<Real>, 2) T(-2, 1)",
        *("dexp(0.5 + <Positive>)", "dunif(-1, 1)") * 2,
        "dgamma(1 + <Positive>, 0.5 + <Positive>)",
        "dbeta(1 + <Positive>, 1 + <positive>)",
        "dlnorm(<Real> / 3, 2 + <Positive>)",
    ]
    w.add(f"{x}[i] ~ {w.fill(w.chance.choice(priors), replace(scope, extents=()))}", scope)
    measure(w, scope, f"{x}[i]", NORMAL | NEARLY_NORMAL | {"dbin(ilogit({} / 2), 4)": 2, "dlogis({}, 1)": 2})


def population(w, scope):
    """Counts that are large enough to move as real numbers, and some that are too small or too well measured."""
    scope, x, size = replace(scope, extents=(3,)), w.name("n"), w.pick({40: 3, 150: 3, 3: 1})
    rate, chance = w.name("po"), w.name("pr")
    w.add(f"{rate} ~ dgamma(30, 30)")
    w.add(f"{chance} ~ dbeta(12, 6)")
    w.add(f"{x}[1] ~ dpois({size} * {rate}){w.pick({'': 4, f' T({size - 2},)': 1})}")
    way, last = w.pick({"births": 2, "poisson": 2, "binomial": 1, "rounded": 2}), f"{x}[i]"
    if way == "births":
        kept, born = w.name("n"), w.name("n")
        w.add(f"{kept}[i] ~ dbin({chance}, {last})  {born}[i] ~ dpois(1 + {rate} * {last} / 3)", scope)
    later = {
        "births": lambda: f"<- {kept}[i] + {born}[i]",
        "poisson": lambda: f"~ dpois(1 + {last} * ({chance} + {rate} / 3))",
        "binomial": lambda: f"~ dbin({chance}, {last} + {size // 3})",
        "rounded": lambda: f"~ dbin({chance}, round({last} + {size / 3:.1f} * {rate}))",
    }[way]()
    w.add(f"{x}[i+1] {later}", scope)
    laws = {f"dnorm({{}} + <real>, {1 / size:.3f})": 4, "dpois(1 + {} / 2)": 2, "dbin(0.3, {})": 2, "dnorm({}, 1)": 0.5}
    measure(w, scope, f"{x}[i+1]", laws)


def totals(w, scope):
    kind, y = w.pick({"real": 1, "count": 2, "positive": 1}), w.name("y")
    terms = [f"{w.draw(kind, scope)}[i]" for _ in range(w.pick({2: 4, 3: 1}))]
    w.add(f"{y}[i] ~ dsum({', '.join(terms)})", scope)
    w.observed[y] = True


def constrained(w, scope):
    """An observation that ties many labels together: whether their sum passes a threshold."""
    scope, y, over = replace(scope, extents=(w.chance.randint(7, 10),)), w.name("y"), w.name("y")
    z = w.draw("binary", scope)
    w.add(f"{y}[i] ~ {w.fill(f'dnorm(<real> + <Real> * {z}[i], <positive>)', scope)}", scope)
    law = w.chance.choice(["dinterval(sum({}[]), {})", "dbern(step(sum({}[]) - {}))"])
    w.add(f"{over} ~ {law.format(z, w.chance.choice([1.5, 3.5, 4.5]))}")
    w.observe(y, *scope.extents)
    w.observe(over)


MOTIFS = {
    "label": [independent_labels, independent_labels, markov_labels, binomial_labels],
    "real": [
        sequence(
            "~ dnorm(<real>, 1)",
            "~ dnorm(@, 1 + <positive>)",
            "~ dnorm(<Probability> * @ + <real>, <Positive>)",
            "~ dnorm((@ - #) / 2, <positive>)",
            "~ dnorm(sin(@), <positive>)",
            "~ dt(0.8 * @, 2, 4)",
            "~ dnorm(0, 1 / (0.5 + 0.3 * @^2))",
            "~ dnorm(<real>, 1) T(@,)",
        ),
        sequence("<- <Real>", "<- <Probability> * @ + <Real>", "<- @ / 2 + <Real>", "<- tanh(@) + <Real>"),
        joint_normal,
        joint_normal,
        ordered,
    ],
    "positive": [sequence("~ dgamma(3, 2)", "~ dgamma(4, 4 / @)", "~ dgamma(3, 1 + @)", "~ dlnorm(log(@), 8)")],
    "binary": [sequence("~ dbern(<probability>)", "~ dbern(ifelse(@ == 1, <Probability>, <probability>))")],
    "count": [sequence("~ dpois(4)", "~ dbin(<Probability>, @)", "~ dpois(1 + <Probability> * @)")],
    "response": [
        *(vectors, regression, mixture, detections, coarsened) * 2,
        *(ragged, categories, recaptures, change_point, totals, constrained),
        *(normal_states, effects, field, population) * 3,
        *(thresholds, thresholds, crossed, long_regression),
    ],
}
