"""Ctrl-C, sent for real to a process of its own."""

import subprocess
import sys

import pytest

PRELUDE = """
import ctypes, os, signal, threading
from typing import NamedTuple
import numpy as np
from fogplan_core import kernel as kernels
from fogplan_core.kernel import kernel

signal.signal(signal.SIGINT, signal.default_int_handler)

def interrupted(call, *arguments):
    try:
        call(*arguments)
        while True:
            pass
    except KeyboardInterrupt:
        print("interrupted")

# A kernel calls this to be sure that the signal arrives while it runs.
send = ctypes.CDLL(None)["raise"]
send.argtypes = [ctypes.c_int]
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


def test_it_arrives_whatever_a_kernel_returns(run):
    code = """
class Pair(NamedTuple):
    count: int
    cells: np.ndarray

@kernel
def array(send, number):
    return np.zeros(send(number) + 2)

@kernel
def nested(send, number):
    return 1, array(send, number), Pair(3, np.ones(1))

for each in (array, nested):
    interrupted(each, send, int(signal.SIGINT))
_, zeros, pair = nested(send, 0)
print(len(zeros), type(pair).__name__, pair.count, pair.cells[0])
"""
    assert run(code) == ["interrupted", "interrupted", "2", "Pair", "3", "1.0"]


def test_it_stops_a_kernel_that_checks(run):
    code = """
@kernel
def count(send, number, counted):
    for counted[0] in range(100):
        if counted[0] == 7:
            send(number)
        kernels.check_signals()

counted = np.zeros(1, np.int64)
interrupted(count, send, int(signal.SIGINT), counted)
print(counted[0])
"""
    assert run(code) == ["interrupted", "7"]


def test_it_is_not_lost_in_the_compiler(run):
    code = """
from llvmlite.binding import ExecutionEngine

@kernel
def double(number):
    return 2 * number

# LLVM calls this back with each module that it has compiled.
find = ExecutionEngine._find_module_ptr
def signal_and_find(*arguments):
    ExecutionEngine._find_module_ptr = find
    signal.raise_signal(signal.SIGINT)
    return find(*arguments)

kernel(lambda: 0)()
ExecutionEngine._find_module_ptr = signal_and_find
try:
    double(1)
except KeyboardInterrupt:
    print("interrupted")
print(double(2))
"""
    assert run(code) == ["interrupted", "4"]
