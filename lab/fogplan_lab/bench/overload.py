"""What a planner still serves when it is sent ten times what one core can."""

import statistics
import time
from typing import Any

import grpc

from fogplan_lab.bench import Row, Settings
from fogplan_lab.load import EASY, HARD, batch_of, channel_to, first_step, flood, method
from fogplan_lab.servers import cluster

_SECONDS = 8
_CALLS = 30


def measure(settings: Settings) -> list[Row]:
    loads = {
        "64 easy steps": ("PlanBatch", batch_of(first_step(EASY), 64)),
        "512 easy steps": ("PlanBatch", batch_of(first_step(EASY), 512)),
        "one hard step": ("Plan", first_step(HARD).SerializeToString()),
    }
    with cluster() as servers, channel_to(servers.address) as channel:
        clock = servers.planners[0].cpu_clock
        return [
            {"call": load, **_measure(method(channel, name), data, clock)}
            for load, (name, data) in loads.items()
        ]


def _measure(call: Any, data: bytes, clock: int) -> Row:
    """`useful` is the share of the planner's CPU time that the answered calls would take when idle."""
    call(data)
    before = time.clock_gettime(clock)
    for _ in range(_CALLS):
        call(data)
    cost = (time.clock_gettime(clock) - before) / _CALLS
    before, started = time.clock_gettime(clock), time.monotonic()
    outcomes = flood(call, data, 10 / cost, _SECONDS)
    used, seconds = time.clock_gettime(clock) - before, time.monotonic() - started
    refusals = [each.seconds for each in outcomes if each.code != grpc.StatusCode.OK]
    return {
        "call_ms": cost * 1000,
        "cores_used": used / seconds,
        "useful": (len(outcomes) - len(refusals)) * cost / used,
        "median_refusal_ms": statistics.median(refusals) * 1000,
    }
