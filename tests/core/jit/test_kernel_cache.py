"""A small package of kernels, run in fresh processes over a cache that something has happened to."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

KERNELS = """
from fogplan_core.kernel import entry, kernel
from .inner.numbers import STEP

@kernel
def add(start: int) -> int:
    return start + STEP

@entry
def advance(start: int) -> int:
    return add(start)

@entry
def halve(start: float) -> float:
    return start / 2
"""
REPORT = "print(advance(1), 'loaded' if advance.was_cached else 'compiled')"


class Package:
    def __init__(self, folder):
        self.folder, self.cache = folder, folder / "toy" / "__pycache__"
        (folder / "toy" / "inner").mkdir(parents=True)
        (folder / "toy" / "__init__.py").write_text(KERNELS)
        self.set_step(1)

    def set_step(self, step):
        (self.folder / "toy" / "inner" / "numbers.py").write_text(f"STEP = {step}")

    def run(self, *lines, before="", **variables):
        code = "\n".join([before, "from toy import advance, halve", *(lines or [REPORT])])
        inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
        variables = inherited | {"XDG_CACHE_HOME": str(self.folder / "home")} | variables
        command = sys.executable, "-B", "-c", code
        return subprocess.check_output(command, cwd=self.folder, env=variables, text=True).strip()


@pytest.fixture
def toy():
    # Not tmp_path, which only its owner can enter.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Package(Path(folder))


def test_an_edit_anywhere_in_the_package_compiles_again(toy):
    assert [toy.run(), toy.run()] == ["2 compiled", "2 loaded"]
    toy.set_step(5)
    assert toy.run() == "6 compiled"


def flip(data):
    # Inside the machine code, where the pickle stays valid.
    at = max(data.find(b"\x7fELF"), 0) + 1
    return data[:at] + bytes([data[at] ^ 0xFF]) + data[at + 1 :]


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [("*.nbi", lambda data: b""), ("*.nbc", lambda data: data[: len(data) // 2]), ("*.nbc", flip)],
)
def test_a_damaged_file_is_replaced(toy, pattern, damage):
    toy.run()
    (path,) = toy.cache.glob(pattern)
    path.write_bytes(damage(path.read_bytes()))
    assert [toy.run(), toy.run()] == ["2 compiled", "2 loaded"]


def test_a_kill_between_the_two_writes_leaves_no_old_code_running(toy):
    toy.run()
    (data,) = toy.cache.glob("*.nbc")
    old = data.read_bytes()
    toy.set_step(5)
    toy.run()
    data.write_bytes(old)
    assert toy.run() == "6 compiled"


def test_code_of_another_entry_is_not_run(toy):
    toy.run("advance(1)", "halve(0.5)")
    whole, fractional = sorted(toy.cache.glob("*.nbc"))
    shutil.copy(fractional, whole)
    assert toy.run() == "2 compiled"


def test_a_cache_that_cannot_grow_is_done_without(toy):
    assert (
        toy.run(before="import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))") == "2 compiled"
    )


@pytest.mark.parametrize("chosen", ["", "chosen"])
def test_a_warm_cache_is_read_where_it_cannot_be_written(toy, chosen):
    variables = {"NUMBA_CACHE_DIR": str(toy.folder / chosen)} if chosen else {}
    toy.run(**variables)
    for path in (toy.folder, *toy.folder.rglob("*")):
        path.chmod(0o555)
    # Root may write anywhere. It steps down once Numba is loaded, as Python may lie where only root reads.
    step_down = (
        "import os, numba, fogplan_core.jit.compiler; numba.njit(lambda: 0)()\n"
        "if os.getuid() == 0: os.setuid(65534)"
    )
    assert toy.run(before=step_down, **variables) == "2 loaded"
