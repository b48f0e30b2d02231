"""Load generators for a planner on loopback, each bounded in time. Benchmarks and tests share them."""

import queue
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple

import grpc
from minigrid.wrappers import FullyObsWrapper

from fogplan_lab.scenario import Scenario
from fogplan_proto.v1 import planner_pb2 as pb

# Seeds of BossLevel whose first step, under full sight, takes a short search and a long one.
EASY, HARD = 1, 204
_TIMEOUT = 60


class Outcome(NamedTuple):
    code: grpc.StatusCode
    seconds: float


def channel_to(address: str) -> grpc.Channel:
    """A stock channel, with a connection of its own."""
    return grpc.insecure_channel(
        address, [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
    )


def method(channel: grpc.Channel, name: str) -> Any:
    return channel.unary_unary(f"/fogplan.v1.PlannerService/{name}")


def first_step(seed: int) -> pb.PlanRequest:
    with FullyObsWrapper(Scenario("BabyAI-BossLevel-v0").make()) as env:
        obs, _ = env.reset(seed=seed)
    width, height, _ = obs["image"].shape
    seen = pb.Observation(image=obs["image"].tobytes(), width=width, height=height, mission=obs["mission"])
    return pb.PlanRequest(observation=seen)


def batch_of(request: pb.PlanRequest, size: int) -> bytes:
    return pb.PlanBatchRequest(requests=[request] * size).SerializeToString()


def timed(call: Any, data: bytes) -> Outcome:
    started, code = time.monotonic(), grpc.StatusCode.OK
    try:
        call(data, _TIMEOUT)
    except grpc.RpcError as failure:
        code = failure.code()
    return Outcome(code, time.monotonic() - started)


@contextmanager
def crowd(address: str, name: str, data: bytes, callers: int) -> Iterator[list[Outcome]]:
    """Callers that repeat one call without pause. Calls still under way at the end are cancelled."""
    outcomes: list[Outcome] = []
    over, channels = threading.Event(), [channel_to(address) for _ in range(callers)]

    def repeat(call: Any) -> None:
        while not over.is_set() and (outcome := timed(call, data)).code != grpc.StatusCode.CANCELLED:
            outcomes.append(outcome)

    with ThreadPoolExecutor(callers) as pool:
        try:
            for channel in channels:
                pool.submit(repeat, method(channel, name))
            yield outcomes
        finally:
            over.set()
            for channel in channels:
                channel.close()


def flood(call: Any, data: bytes, per_second: float, seconds: float) -> list[Outcome]:
    """Sends at a steady rate, whatever comes back."""
    ended: queue.SimpleQueue[Outcome] = queue.SimpleQueue()
    started, calls = time.monotonic(), []
    for number in range(int(seconds * per_second)):
        time.sleep(max(0, started + number / per_second - time.monotonic()))
        sent = time.monotonic()
        calls.append(call.future(data, _TIMEOUT))
        calls[-1].add_done_callback(
            lambda done, sent=sent: ended.put(Outcome(done.code(), time.monotonic() - sent))
        )
    return [ended.get() for _ in calls]
