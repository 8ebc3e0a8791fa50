from benchmarks.markdown import table
from benchmarks.result import Result
from benchmarks.standings import Standing, report


def result(engine, ess, seconds, **more):
    marginals = {"a": {"ess": 10 * ess}, "b[2]": {"ess": ess}}
    return Result("case", "", engine, marginals=marginals, sampling_s=seconds, **more)


def test_the_ratio_is_of_the_worst_scalar_against_the_better_jags():
    standing = Standing(
        [
            result("bugs", 4000, 0.5, warm_s=1),
            result("JAGS", 100, 2, warm_s=1, gap=(1.0, "a")),
            result("JAGS with glm", 400, 2, warm_s=3, gap=(2.0, "a")),
            result("nutpie", 2000, 1),
            Result("case", "", "NIMBLE", failure="no compiler"),
        ]
    )
    text = report([standing], {})
    assert "| case | 8,000 | 200 with glm | 40.0 | b[2] | yes (2.0) |" in text
    assert "| case | 1.12 | 8.00 |" in text
    assert "| case | 8,000 | – | 2,000 | 4.00 | not judged |" in text
    assert "| case | NIMBLE | no compiler |" in text
    assert standing.sound


def test_a_disagreement_is_reported():
    standing = Standing([result("bugs", 4000, 1), result("JAGS", 40, 1, gap=(7.5, "a"))])
    text = report([standing], {})
    assert "| ≈40.0 | 100 | b[2] | NO (7.5) |" in text
    assert "a is 7.5 standard errors from bugs" in text
    assert not standing.sound


def test_cells_stay_text():
    assert table(["h"], [["a|b\n<i>"]]).splitlines()[2] == r"| a\|b \<i> |"
