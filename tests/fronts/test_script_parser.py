import pytest

from bugs.errors import BugsError
from bugs.fronts.script.parser import Command, ScriptParser


@pytest.mark.parametrize(
    ("line", "command"),
    [
        ('model in "my #1 model.bug" # why', Command("model_in", ["my #1 model.bug"])),
        (r"data in C:\runs\자료.R", Command("data_in", [r"C:\runs\자료.R"])),
        ("compile,nchains( 2 )\r\n", Command("compile", [], {"nchains": 2})),
        ("inits in ../i.R, chain(2)", Command("parameters_in", ["../i.R"], {"chain": 2})),
        ("update 1e+05, by(10)", Command("update", [100000], {"by": 10})),
        ("monitor b [1:2, 3], type(mean) thin(2)", Command("monitor", ["b[1:2,3]"], {"type": "mean", "thin": 2})),
        ("monitor set /* x */ mu", Command("monitor_set", ["mu"])),
        ("coda *, stem(sim.1/CODA)", Command("coda", ["*"], {"stem": "sim.1/CODA"})),
        ('set factory "base::Slice" off, type(rng)', Command("set_factory", ["base::Slice", False], {"type": "rng"})),
        ("  # nothing", None),
    ],
)
def test_commands(line, command):
    assert ScriptParser("s.cmd").parse(line) == command


def test_a_comment_over_several_lines():
    parser = ScriptParser("s.cmd")
    assert [parser.parse(line) for line in ("pwd /* a", "/ update 3", "*/ dir", "/*")] == [
        Command("pwd"),
        None,
        Command("dir"),
        None,
    ]
    with pytest.raises(BugsError, match="ends inside"):
        parser.finish()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("updat 10", "did you mean update?"),
        ("update -1", "not a whole number"),
        ("update 1e99", "not a whole number"),
        ("update", "write: update N, by(N)"),
        ("compile, chains(2)", "write: compile, nchains(N)"),
        ("data in my data.R", "quotation marks"),
        ('data in "d.R', "needs its partner"),
        ("model out x", "model in FILE"),
        ("model {", "bugs run s.cmd"),
        ("system ls", "cannot run shell commands"),
    ],
)
def test_mistakes(line, words):
    parser = ScriptParser("s.cmd")
    parser.parse("")
    with pytest.raises(BugsError) as caught:
        parser.parse(line)
    assert words in str(caught.value)
    assert "s.cmd:2:1" in str(caught.value)
