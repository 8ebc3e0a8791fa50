"""Commands are parsed but not carried out, since they write files."""

from bugs.fronts.script.parser import USAGE, ScriptParser

SEEDS = [
    """load glm # a comment
model in "my model.bug"
data in ../data.R /* two
lines */ compile, nchains(2)
parameters in 'inits.R', chain(1)
initialize""",
    """adapt 1e+03, by(10)
monitor set b[1:2, 3], thin(2) type(mean)
update 100
coda *, stem(sim.1/CODA)
set factory "base::Slice" off, type(sampler)
exit""",
]
WORDS = [*USAGE.split(), *"system ( ) [ ] , /* */ # \" ' * -1 0 1.5 1e999 99999999999999999999".split()]  # noqa: SIM905


def read(text):
    parser = ScriptParser("fuzz.cmd")
    for line in text.split("\n"):
        parser.parse(line)
    parser.finish()
