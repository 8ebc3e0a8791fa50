import numpy as np
import pytest

from bugs import read_coda, read_jagsdata

START = "model in m.bug\ndata in d.R\ncompile, nchains(2)\n"
RUNJAGS = """load basemod
load dic
set factory "bugs::BinomSlice" off, type(sampler)
model in "m.bug"
data in "d.R"
compile, nchains(2)
parameters in "inits1.txt", chain(1)
parameters in "inits2.txt", chain(2)
initialize
adapt 100
update 100
monitor mu, thin(2)
monitor deviance, type(mean) thin(2)
monitor pD, type(mean) thin(2)
update 4000
parameters to "out1.Rdump", chain(1)
coda deviance, stem("sim.1/deviance")
coda pD, stem("sim.1/pd")
monitor clear deviance, type(mean)
monitor clear pD, type(mean)
coda *, stem(sim.1/CODA)
samplers to sim.1/samplers.csv
update 0
model clear
exit
"""


@pytest.fixture
def script(folder, command):
    def run(text):
        (folder / "s.cmd").write_text(text)
        return command("s.cmd")

    return run


def table(path):
    return {name: float(value) for name, value in map(str.split, path.read_text().splitlines())}


def column(path, index):
    return [float(line.split()[index]) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("piped", [False, True])
def test_the_script_that_runjags_writes(folder, command, script, piped):
    (folder / "sim.1").mkdir()
    for chain, name in ((1, "Wichmann-Hill"), (2, "Super-Duper")):
        (folder / f"inits{chain}.txt").write_text(f'mu <- 5\n".RNG.name" <- "base::{name}"\n".RNG.seed" <- 1\n')
    result = command(input=RUNJAGS) if piped else script(RUNJAGS)
    assert (result.exit_code, result.stderr) == (0, "")
    assert result.stdout.split()[3] == "4.3.1"
    assert "Updating 0\n" in result.stdout and "Deleting model" in result.stdout
    assert ("*" * 50 + " 100%" in result.stdout) == piped
    samples = read_coda("sim.1/CODA")
    assert (samples.names, samples.iterations) == (["mu"], range(201, 4200, 2))
    assert (samples["mu"].mean(), samples["mu"].std()) == pytest.approx((1.5, 0.5), abs=0.04)
    assert not np.array_equal(*samples["mu"])
    deviance = {f"y[{y}]": np.log(2 * np.pi) + (y - 1.5) ** 2 + 0.25 for y in (1, 2, 3)}
    assert table(folder / "sim.1/deviancetable0.txt") == pytest.approx(deviance, abs=0.12)
    assert sum(table(folder / "sim.1/pdtable0.txt").values()) == pytest.approx(0.75, abs=0.12)
    assert sorted(read_jagsdata("out1.Rdump")) == [".RNG.name", ".RNG.state", "mu"]
    assert (folder / "sim.1/samplers.csv").read_text().rstrip().split("\t")[::2] == ["1", "mu"]


def test_a_failure_on_standard_input_fails_the_later_updates(folder, command):
    (folder / "bad.R").write_text("mu <- c(1, 2)\n")
    result = command(input=START + "nonsense\nparameters in bad.R\ninitialize\nupdate 0\npwd\n")
    assert result.exit_code == 0
    assert "syntax error" in result.stderr and "Can't update. No model!" in result.stderr
    assert folder.name in result.stdout


def test_a_script_file_stops_at_its_first_error(folder, script):
    result = script(START + "update 10\ndata to later.R\n")
    assert result.exit_code == 1 and "Model not initialized" in result.stderr
    assert not (folder / "later.R").exists()


def test_every_kind_of_monitor(folder, script):
    monitors = ["b[2, 2:3]", "gap", "b, type(mean)", "mu, type(variance)", "pD", "WAIC, type(mean)"]
    commands = "".join(f"monitor {monitor}\n" for monitor in monitors)
    assert script(f"set seed 1\n{START}initialize\nupdate 10\n{commands}update 3000\ncoda *\n").exit_code == 0
    assert (folder / "CODAindex.txt").read_text() == "b[2,2] 1 3000\nb[2,3] 3001 6000\ngap[2] 6001 9000\n"
    assert column(folder / "CODAchain2.txt", 1)[2999:3001] == [22, 23]
    means = {f"b[{i},{j}]": 10 * i + j for j in (1, 2, 3) for i in (1, 2)}
    assert table(folder / "CODAtable2.txt") == pytest.approx({**means, "mu": 0.25}, abs=0.03)
    assert (folder / "CODAindex0.txt").read_text() == "pD 1 3000\n"
    assert column(folder / "CODAchain0.txt", 0) == list(range(11, 3011))
    penalties = {f"y[{y}]": 0.25 * (y - 1.5) ** 2 + 0.25**2 / 2 for y in (1, 2, 3)}
    assert table(folder / "CODAtable0.txt") == pytest.approx(penalties, rel=0.15)


def test_monitors_and_data_as_r_dumps(folder, script):
    script(START + "monitor b[1, 2:3]\ninitialize\nupdate 1\nmonitors to trace.R\ndata to copy.R\n")
    assert (folder / "trace.R").read_text() == (
        '`trace` <-\nlist(\n"b[1,2:3]" = structure(c(12,13,12,13), '
        '.Dim = structure(c(2L,1L,2L), .Names = c("","iteration","chain"))))\n'
    )
    assert read_jagsdata("copy.R")["y"].tolist() == [1, 2, 3]


def test_what_only_warns(script):
    result = script(f"load gml\n{START}initialize\ncoda *\nmonitor muu\nmonitor mu\nmonitor mu\nadapt 10\n")
    assert result.exit_code == 0
    for words in ("did you mean glm?", "There are no monitors", "Variable muu not found", "already exists"):
        assert words in result.stderr
    assert "not in adaptive mode" in result.stdout


@pytest.mark.parametrize(("before", "adapted"), [("", [50]), ("adapt 7\n", [7]), ("monitor mu\n", [])])
def test_a_first_update_adapts_for_half_its_length(script, monkeypatch, before, adapted):
    from bugs.model import Model

    calls, adapt = [], Model.adapt
    monkeypatch.setattr(Model, "adapt", lambda model, n, progress=None: calls.append(n) or adapt(model, n, progress))
    script(f"{START}initialize\n{before}update 101\nupdate 100\n")
    assert calls == adapted


def test_saved_parameters_are_read_back_exactly(folder, script):
    script(f"{START}initialize\nupdate 10\nparameters to saved.R, chain(2)\n")
    script(f"{START}parameters in saved.R, chain(1)\nparameters to again.R\n")
    assert (folder / "again.R").read_text() == (folder / "saved.R").read_text()


def test_set_seed_after_compile(folder, script):
    def draws(seed):
        script(f"{START}set seed {seed}\ninitialize\nmonitor mu\nupdate 5\ncoda mu\n")
        return column(folder / "CODAchain1.txt", 1)

    assert draws(1) == draws(1) != draws(2)


def test_modules_and_factories_are_listed(script):
    output = script('load glm\nset factory "glm::Generic" off, type(sampler)\nlist factories, type(sampler)\n').stdout
    assert "glm::Generic        off\n" in output and "base::Slice         on\n" in output


def test_scripts_run_scripts(folder, script):
    (folder / "inner").mkdir()
    (folder / "inner/t.cmd").write_text("dir\nexit\n")
    assert script("cd inner\nrun t.cmd\nnever read").stdout.endswith("\nt.cmd\n")


def test_a_script_that_runs_itself_is_stopped(script):
    assert "more than 20 deep" in script("run s.cmd").stderr


def test_a_subset_out_of_range_points_at_the_script(script):
    result = script(START + "initialize\nmonitor b[3,1]\n")
    assert result.exit_code == 1 and "s.cmd:5:1" in result.stderr and "b[3,1] is out of range" in result.stderr


@pytest.mark.parametrize("monitor", ["popt", "deviance, type(variance)", "pD"])
def test_a_measure_of_fit_that_does_not_apply_is_skipped(folder, script, monitor):
    result = script(
        f"model in m.bug\ndata in d.R\ncompile\ninitialize\nmonitor {monitor}\nmonitor mu\nupdate 4\ncoda *"
    )
    assert result.exit_code == 0 and "Failed to set" in result.stderr
    assert (folder / "CODAindex.txt").read_text() == "mu 1 4\n"


def test_clearing_a_variable_keeps_the_monitors_of_its_parts(folder, script):
    script(f"{START}initialize\nmonitor b[1,1]\nupdate 4\nmonitor clear b\ncoda *")
    assert (folder / "CODAindex.txt").read_text() == "b[1,1] 1 4\n"


def test_parameters_are_read_into_a_running_model(folder, script):
    (folder / "m.bug").write_text("model { a ~ dexp(1); s ~ dunif(0, a); for (i in 1:N) { y[i] ~ dnorm(0, s) } }")
    (folder / "far.R").write_text("a <- 900\n")
    running = f"{START}initialize\nupdate 500\nparameters to before.R\nparameters in far.R\n"
    assert script(running + "parameters to after.R\nupdate 500\nparameters to later.R").exit_code == 0
    before, after, later = (read_jagsdata(f"{name}.R") for name in ("before", "after", "later"))
    assert (after["a"], after["s"]) == (900, before["s"]) and later["a"] < 20
    (folder / "far.R").write_text("a <- 1\ns <- 2\n")
    result = script(running)
    assert result.exit_code == 1 and "impossible" in result.stderr


def test_one_seed_for_all_chains(folder, script):
    (folder / "seed.R").write_text('".RNG.seed" <- 1\n')
    rest = "initialize\nmonitor mu\nupdate 5\ncoda *"
    script(f"{START}parameters in seed.R\n{rest}")
    assert len(np.unique(read_coda("CODA")["mu"])) == 10
    result = script(f"{START}parameters in seed.R, chain(1)\nparameters in seed.R, chain(2)\n{rest}")
    assert "same .RNG.seed" in result.stderr and np.array_equal(*read_coda("CODA")["mu"])
