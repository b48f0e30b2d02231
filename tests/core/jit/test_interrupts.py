"""Ctrl-C, sent for real to a process of its own."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

PRELUDE = """
import logging, signal
import numpy as np
from fogplan_core.kernel import entry
from fogplan_core.kernel_ops import check_signals
from fogplan_core.record import Words

logging.getLogger("fogplan.compiler").setLevel(logging.ERROR)
signal.signal(signal.SIGINT, signal.default_int_handler)

def interrupted(call, *arguments):
    try:
        call(*arguments)
        while True:
            pass
    except KeyboardInterrupt:
        print("interrupted")
"""


@pytest.fixture
def run(tmp_path):
    def run(code):
        (tmp_path / "script.py").write_text(PRELUDE + code)
        command = sys.executable, "-W", "ignore", tmp_path / "script.py"
        done = subprocess.run(command, capture_output=True, text=True, timeout=600)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.split()

    return run


def test_it_stops_an_entry_that_checks(run):
    code = """
import os, threading

@entry
def count(counted: Words) -> None:
    while counted[0] < 1 << 40:
        counted[0] += 1
        check_signals()

def send_once_it_runs():
    while not counted[0]:
        pass
    os.kill(os.getpid(), signal.SIGINT)

counted = np.zeros(1, np.int64)
count.prepare()
threading.Thread(target=send_once_it_runs).start()
interrupted(count, counted)
print(0 < counted[0] < 1 << 40)
"""
    assert run(code) == ["interrupted", "True"]


def test_it_is_not_lost_in_the_compiler(run):
    code = """
from llvmlite.binding import ExecutionEngine

@entry
def nothing() -> int:
    return 0

@entry
def double(number: int) -> int:
    return 2 * number

# LLVM calls this back with each module that it has compiled.
find = ExecutionEngine._find_module_ptr
def signal_and_find(*arguments):
    ExecutionEngine._find_module_ptr = find
    signal.raise_signal(signal.SIGINT)
    return find(*arguments)

nothing()
ExecutionEngine._find_module_ptr = signal_and_find
try:
    double(1)
except KeyboardInterrupt:
    print("interrupted")
print(double(2))
"""
    assert run(code) == ["interrupted", "4"]
