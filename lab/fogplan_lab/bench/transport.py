"""What a remote step costs in CPU time, summed over the client and the servers, in empty gRPC calls."""

import statistics
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

import grpc

from fogplan import Agent, VectorAgent
from fogplan_lab.bench import Row, Settings, echo
from fogplan_lab.bench.meter import Meter
from fogplan_lab.bench.replay import Frame, record, step_again
from fogplan_lab.servers import Server, cluster

_ENVS = "MiniGrid-DoorKey-8x8-v0", "BabyAI-BossLevel-v0"
_BATCH = 256
_ROUNDS = 80


def measure(settings: Settings) -> list[Row]:
    with ExitStack() as running:
        peer = running.enter_context(Server([sys.executable, "-m", echo.__name__]))
        servers = running.enter_context(
            cluster(flags=("--model", settings.ranker) if settings.ranker else ())
        )
        channel = running.enter_context(
            grpc.insecure_channel(peer.wait().address, [("grpc.enable_http_proxy", 0)])
        )
        nothing: Any = channel.unary_unary(echo.METHOD)
        meters = Meter([peer]), Meter(servers.servers)
        rows = []
        for env_id in settings.envs or _ENVS:
            with VectorAgent.connect(servers.address, _BATCH) as agents:
                frames = record(env_id, agents, settings.episodes or _ROUNDS, settings.first_seed)
                stepping = step_again(env_id, frames, settings.first_seed)
                costs = _compare(frames, agents, servers.address, nothing, stepping, *meters)
                rows.append({"env": env_id, **costs})
        return rows


def _compare(
    frames: list[Frame],
    agents: VectorAgent,
    address: str,
    nothing: Callable[[bytes], bytes],
    stepping: Iterator[int],
    echo_meter: Meter,
    meter: Meter,
) -> Row:
    """Each round has echoes, one slot's steps by Plan and by PlanStream, one PlanBatch and its env.steps."""
    costs: dict[str, list[float]] = defaultdict(list)
    with Agent.connect(address) as unary, Agent.connect(address, stream=True) as stream:
        for slot, batch in enumerate(frames):
            costs["echo"] += [echo_meter(nothing, b"")[1] for _ in frames]
            for name, agent in (("plan", unary), ("stream", stream)):
                for frame in frames:
                    if frame.first[slot % _BATCH]:
                        agent.reset()
                    decision, cost = meter(
                        agent.act, {key: row[slot % _BATCH] for key, row in frame.obs.items()}
                    )
                    costs[name].append(cost)
                    # An episode's first step skips the monitor, which would flatter this figure.
                    if decision.ranker and not frame.first[slot % _BATCH]:
                        costs[f"ranked {name}"].append(cost)
            agents.reset(batch.first)
            costs["batch"].append(meter(agents.act, batch.obs)[1] / _BATCH)
            costs["env"].append(next(stepping) / 1000 / _BATCH)

    one_echo = statistics.median(costs["echo"])

    def echoes(name: str) -> float | None:
        return statistics.median(costs[name]) / one_echo if costs[name] else None

    return {
        "echo_us": one_echo,
        "plan_echoes": echoes("plan"),
        "ranked_echoes": echoes("ranked plan"),
        "stream_echoes": echoes("stream"),
        "batch_step_us": statistics.mean(costs["batch"]),
        "batch_env_steps": sum(costs["batch"]) / sum(costs["env"]),
        "batch_speedup": statistics.mean(costs["plan"]) / statistics.mean(costs["batch"]),
    }
