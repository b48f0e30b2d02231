"""What a process says when it compiles a kernel."""

import json
import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

KERNELS = """
from fogplan_core.kernel import entry

@entry
def double(number: int) -> int:
    return 2 * number

@entry
def negate(number: int) -> int:
    return -number
"""
WORKERS = """
import multiprocessing

def work(barrier, name):
    import toy
    getattr(toy, name)(1)
    barrier.wait()

if __name__ == "__main__":
    spawn = multiprocessing.get_context("spawn")
    barrier = spawn.Barrier(2)
    # Each has a kernel of its own, so both miss the cache.
    workers = [spawn.Process(target=work, args=(barrier, name)) for name in ("double", "negate")]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
"""


@pytest.fixture
def errors_of(tmp_path):
    (tmp_path / "toy.py").write_text(KERNELS)
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "TMPDIR": str(tmp_path)}

    def run(code):
        (tmp_path / "script.py").write_text(code)
        command = sys.executable, tmp_path / "script.py"
        done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=300)
        assert (done.returncode, done.stdout) == (0, ""), done.stderr
        return done.stderr.splitlines()

    return run


def test_a_process_says_so_once_and_only_on_a_cache_miss(errors_of):
    code = "import toy; toy.double(1), toy.negate(1)"
    (notice,) = errors_of(code)
    assert "is compiling" in notice and "happens once" in notice
    assert errors_of(code) == []


def test_one_worker_speaks_for_all(errors_of, tmp_path):
    (notice,) = errors_of(WORKERS)
    assert "is compiling" in notice and not list(tmp_path.glob("fogplan-*"))


def test_a_server_logs_it_as_json(errors_of):
    start = "from fogplan_serving.logs import start_logging; start_logging('planner', 'info')"
    (line,) = errors_of(f"{start}; import toy; toy.double(1)")
    assert json.loads(line).items() >= {"service": "planner", "event": "compiling"}.items()
