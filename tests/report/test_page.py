import html
import re
import shlex
import shutil
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from click.testing import CliRunner
from IPython.core.formatters import DisplayFormatter

import bugs
from bugs.fronts.cli import cli

MARKUP = "</pre><script>document.title = 'ran'</script>"
MODEL = f"# {MARKUP}\nmodel {{ for (i in 1:3) {{ y[i] ~ dnorm(b[i], 1); b[i] ~ dnorm(0, 1) }} }}"
RUN = ["run", "m&m.bug", "--data", "d.csv", "--iter", "60", "--monitor", "b[1:3]"]


def command(*arguments):
    return CliRunner().invoke(cli, arguments, catch_exceptions=False)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    Path("m&m.bug").write_text(MODEL)
    Path("d.csv").write_text("site,y\n$a^$,1\nb,2\nc,3\n")


def test_in_a_browser():
    browser_path = shutil.which("chromium") or shutil.which("google-chrome")
    if not browser_path:
        pytest.skip("needs Chromium")
    from playwright.sync_api import sync_playwright

    assert command(*RUN, "--report", "r.html").exit_code == 0
    url, requests, complaints = Path("r.html").resolve().as_uri(), [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser_path).new_page(viewport={"width": 400, "height": 800})
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(url)
        assert page.title() == "m&m.bug" and page.locator("script").count() == 0
        assert MARKUP in page.inner_text("#model") and "labelled by site" in page.inner_text("#summary")
        assert "Too few effective draws" in page.inner_text("#verdict.bad")
        assert page.locator("#summary tbody th").all_inner_texts() == ["b[1]", "b[2]", "b[3]"]
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 100)") == [True] * 6
        assert page.evaluate("[...document.links].every(link => document.querySelector(link.hash))")
        assert page.evaluate("document.documentElement.scrollWidth") <= 400
    assert requests == [url] and not complaints


def test_the_command_on_the_page_repeats_an_unseeded_extended_run():
    command(*RUN, "--out", "a")
    printed = command("resume", "a", "--iter", "40", "--report", "r.html").stdout
    line = html.unescape(re.findall("<pre>(bugs run .*)</pre>", Path("r.html").read_text(encoding="utf-8"))[0])
    assert command(*shlex.split(line)[1:]).stdout == printed.removesuffix("Wrote r.html\n")


@pytest.mark.parametrize(("path", "words"), [("d.csv", "ends in .html"), ("absent/r.html", "cannot write")])
def test_a_bad_path_is_refused_before_the_run(path, words):
    result = command(*RUN, "--report", path)
    assert result.exit_code == 1 and words in result.stderr and not result.stdout


def test_awkward_draws_and_an_untouched_model():
    model = bugs.jags_model(code="model { x ~ dbern(0.5); y[1] <- 1 / x; y[2] <- 2 }", seed=1)
    samples = bugs.coda_samples(model, ["x", "y"], 50)
    state = model.rng_state(0)
    bugs.write_report("r.html", model, samples)
    assert "infinite or missing" in Path("r.html").read_text(encoding="utf-8")
    np.testing.assert_array_equal(model.rng_state(0), state)


def test_results_display_in_a_notebook():
    model = bugs.jags_model("m&m.bug", "d.csv", n_chains=2, seed=1)
    checks, outcome = bugs.assess(model, n_iter=200), bugs.sample_until(model, "b", 100)
    for result in (checks, outcome, outcome.samples, outcome.convergence):
        assert "<th>b[2]</th>" in DisplayFormatter().format(result)[0]["text/html"]
