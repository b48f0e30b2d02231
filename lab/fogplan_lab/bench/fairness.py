"""How long a single step takes beside callers that send heavy work without pause."""

import statistics
import time
from typing import Any

import grpc

from fogplan_lab.bench import Row, Settings
from fogplan_lab.load import EASY, HARD, batch_of, channel_to, crowd, first_step, method, timed
from fogplan_lab.servers import cluster
from fogplan_proto.v1 import planner_pb2 as pb

_CALLERS = 12
_SECONDS = 15


def measure(settings: Settings) -> list[Row]:
    easy, hard = first_step(EASY), first_step(HARD)
    loads = {
        "1024 hard steps": ("PlanBatch", batch_of(hard, 1024)),
        "256 hard steps": ("PlanBatch", batch_of(hard, 256)),
        "1024 easy steps": ("PlanBatch", batch_of(easy, 1024)),
        "one hard step": ("Plan", hard.SerializeToString()),
    }
    rows = []
    with cluster() as servers, channel_to(servers.address) as channel:
        plan = method(channel, "Plan")
        # With its belief, a step calls the monitor too.
        easy.belief.CopyFrom(pb.PlanResponse.FromString(plan(easy.SerializeToString())).belief)
        step = easy.SerializeToString()
        for load, (name, data) in loads.items():
            idle = statistics.median(_seconds(plan, step, 1))
            with crowd(servers.address, name, data, _CALLERS) as outcomes:
                busy = statistics.quantiles(_seconds(plan, step, _SECONDS), n=10)[-1]
            answered = [seconds for code, seconds in outcomes if code == grpc.StatusCode.OK]
            refused = [seconds for code, seconds in outcomes if code == grpc.StatusCode.RESOURCE_EXHAUSTED]
            rows.append(
                {
                    "each_caller_sends": load,
                    "idle_ms": idle * 1000,
                    "p90_over_idle": busy / idle,
                    "answered": len(answered),
                    "slowest_answer_s": max(answered, default=None),
                    "refused": len(refused),
                    "slowest_refusal_s": max(refused, default=None),
                    "failed": len(outcomes) - len(answered) - len(refused),
                }
            )
    return rows


def _seconds(plan: Any, step: bytes, duration: float) -> list[float]:
    """A step that fails counts as never answered."""
    ends, times = time.monotonic() + duration, list[float]()
    while time.monotonic() < ends or len(times) < 2:
        code, seconds = timed(plan, step)
        times.append(seconds if code == grpc.StatusCode.OK else float("inf"))
        time.sleep(0.005)
    return times
