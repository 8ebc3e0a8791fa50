"""Caches that are cold, stale, damaged or unwritable, and writers that are cut short."""

import os
import subprocess
import sys

import pytest

from bugs.formats import read_data, write_dump

FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))"

# A whole model would take eight processes minutes to compile, by the same route.
RELEASE = """
from bugs.native.jit import Kernel, compiled
from constants import VERSION

def store(memory, row):
    memory[0] = VERSION

assert Kernel(store).address
print(compiled(lambda: VERSION)())
"""


def start(script, cache):
    environment = os.environ | {"BUGS_CACHE_DIR": str(cache), "PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.Popen([sys.executable, script], env=environment, stdout=subprocess.PIPE, text=True)


def answer(process):
    output = process.communicate(timeout=600)[0]
    assert process.returncode == 0
    return output.strip()


@pytest.fixture
def script(tmp_path):
    def write(text):
        (tmp_path / "script.py").write_text(text)
        return tmp_path / "script.py"

    return write


@pytest.fixture
def release(script, tmp_path):
    """Runs a compiled function that returns a constant of another file, which Numba's own cache does not watch."""
    path = script(RELEASE)

    def run(version, cache=tmp_path / "cache"):
        (tmp_path / "constants.py").write_text(f"VERSION = {version}")
        return int(answer(start(path, cache)))

    return run


def test_eight_processes_on_a_cold_cache(script, tmp_path):
    (tmp_path / "constants.py").write_text("VERSION = 9")
    path, cache = script(RELEASE), tmp_path / "cache"
    assert [answer(process) for process in [start(path, cache) for _ in range(8)]] == ["9"] * 8
    written = {file: file.stat().st_mtime_ns for file in cache.rglob("*.nbc")}
    assert answer(start(path, cache)) == "9"
    assert len(written) == 2
    assert written == {file: file.stat().st_mtime_ns for file in cache.rglob("*.nbc")}


def test_an_upgrade_with_an_old_cache(release):
    assert [release(1), release(2)] == [1, 2]


def test_nowhere_to_write(release, tmp_path):
    """Files stand where the folders should be, since permissions would not stop an administrator."""
    (tmp_path / "file").touch()
    (tmp_path / "__pycache__").touch()
    assert release(1, cache=tmp_path / "file" / "cache") == 1


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_cache(release, tmp_path, suffix):
    release(1)
    files = list((tmp_path / "cache").rglob(f"*.{suffix}"))
    for file in files:
        file.write_bytes(file.read_bytes()[:40])
    assert release(1) == 1
    assert [file.stat().st_size > 40 for file in files] == [True, True]


def test_a_full_disk_under_the_cache(script, tmp_path):
    pytest.importorskip("resource")
    (tmp_path / "constants.py").write_text("VERSION = 9")
    assert answer(start(script(FULL_DISK + RELEASE), tmp_path / "cache")) == "9"


def test_a_kill_while_writing(script, tmp_path):
    output = tmp_path / "state.R"
    write_dump(output, {"x": 1})
    writer = f"""
import time
from bugs.formats import write_dump

class Stalling(dict):
    def items(self):
        yield "x", range(100_000)
        print("half way", flush=True)
        time.sleep(600)

write_dump({str(output)!r}, Stalling())
"""
    with start(script(writer), tmp_path) as process:
        said = process.stdout.readline()
        process.kill()
    assert said == "half way\n"
    assert read_data(output).arrays["x"] == 1


def test_a_full_disk(script, tmp_path):
    pytest.importorskip("resource")
    output = tmp_path / "state.R"
    write_dump(output, {"x": 1})
    writer = f"""
{FULL_DISK}
from bugs import BugsError
from bugs.formats import write_dump

try:
    write_dump({str(output)!r}, dict(x=range(100_000)))
except BugsError as error:
    print(error)
"""
    assert answer(start(script(writer), tmp_path)).startswith(f"cannot write {output}")
    assert read_data(output).arrays["x"] == 1
    assert not list(tmp_path.glob("*.tmp"))
