"""The resident memory that planning takes. Linux only."""

import mmap
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from fogplan import VectorAgent
from fogplan_lab.bench.replay import Frame, rows_of


def kilobytes_per_slot(frames: list[Frame], options: dict[str, Any]) -> float:
    """The peak growth of a new process in which a `VectorAgent` with these options replays the frames.

    A single agent takes one step first, so that loading the compiled code does not count.
    """
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_growth, frames, options).result() / 1000 / len(frames[0].first)


def _growth(frames: list[Frame], options: dict[str, Any]) -> int:
    VectorAgent(1, **options).act(rows_of(frames[0].obs, slice(1)))
    before = peak = _resident_bytes()
    agents = VectorAgent(len(frames[0].first), threads=1, **options)
    for frame in frames:
        agents.reset(frame.first)
        agents.act(frame.obs)
        peak = max(peak, _resident_bytes())
    return peak - before


def _resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE
