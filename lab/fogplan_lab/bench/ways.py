"""What a step costs by each way in, on unlike worlds, in the `env.step`s of the same run."""

import json
import os
import shlex
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

from fogplan import Agent, Recorder, VectorAgent, World
from fogplan_lab.bench import Row, Settings
from fogplan_lab.bench.memory import kilobytes_per_slot
from fogplan_lab.bench.meter import Meter
from fogplan_lab.bench.replay import Frame, record, rows_of, step_again
from fogplan_lab.bench.start import FOGPLAN, children_cpu
from fogplan_lab.bench.wrapped import WRAPPED
from fogplan_lab.dynamics import Level
from fogplan_lab.mechanics import Course
from fogplan_lab.scenario import Scenario
from fogplan_lab.servers import Cluster, cluster


class _Case(NamedTuple):
    kind: str
    scenario: Scenario
    costs: bool = False


def _level(family: str, words: str) -> Scenario:
    return Scenario(f"Fogplan-{family}-v0", tuple(words.split()))


def _under(wrapper: str, level: str) -> Scenario:
    return Scenario(WRAPPED, (f"level={level}", f"wrapper={wrapper}"))


_SMALL = "MiniGrid-DoorKey-8x8-v0"
CASES = (
    _Case("small", Scenario(_SMALL)),
    _Case("large", _level("Maze", "size=51")),
    _Case("large", _level("Maze", "size=101")),
    _Case("large", Scenario("MiniGrid-DoorKey-16x16-v0", ("size=40",))),
    _Case("cluttered", Scenario("BabyAI-BossLevel-v0")),
    _Case("cluttered", Scenario("BabyAI-MoveTwoAcrossS8N9-v0")),
    _Case("shocked", Scenario("BabyAI-GoToObjMaze-v0", shocks=("slippery",))),
    _Case("shocked", Scenario("Fogplan-TwoLocks-v0", shocks=("other-key",))),
    _Case("own rules", _level("Mechanics", "mechanics=crate")),
    _Case("own rules", _level("Mechanics", "mechanics=crate+ice+toll+recipe")),
    *(
        _Case(kind, _under(wrapper, level), costs)
        for kind, wrapper, costs in (
            ("full view", "FullyObsWrapper", False),
            ("full view, costs", "FullyObsWrapper", True),
            ("pixels", "RGBImgPartialObsWrapper", False),
            ("one-hot", "OneHotPartialObsWrapper", False),
            ("flat", "FlatObsWrapper", False),
        )
        for level in (_SMALL, "BabyAI-Synth-v0")
    ),
    # Each at its usual scale, and with ten times the cells and so with ten times the entities or prizes.
    _Case("slips", _level("Dynamics", "feature=cliff")),
    _Case("slips x10", _level("Dynamics", "feature=cliff size=32")),
    _Case("entities", _level("Dynamics", "feature=patrol count=5")),
    _Case("entities x10", _level("Dynamics", "feature=patrol count=50 size=32")),
    _Case("entities", _level("Dynamics", "feature=wanderer count=5")),
    _Case("entities x10", _level("Dynamics", "feature=wanderer count=50 size=32")),
    _Case("prizes", _level("Dynamics", "feature=prizes count=20")),
    _Case("prizes x10", _level("Dynamics", "feature=prizes count=200 size=32")),
    _Case("timers", _level("Dynamics", "feature=gate")),
    _Case("timers x10", _level("Dynamics", "feature=gate size=32")),
    _Case("counters", _level("Dynamics", "feature=inventory")),
    _Case("counters x10", _level("Dynamics", "feature=inventory size=32")),
    _Case("survival", _level("Survival", "feature=workshop")),
    _Case("survival", _level("Survival", "feature=camp")),
)
_SLOTS, _ROUNDS = 64, 300
# A call for one step, or a trace of it, costs as much as many embedded ones, so only these slots make one.
_CALLING_SLOTS = 4
# `collect` plays whole blocks of this many seeds.
_BLOCK = 16


def measure(settings: Settings) -> list[Row]:
    cases = [_Case("", Scenario(env_id)) for env_id in settings.envs] or CASES
    with cluster(flags=("--model", settings.ranker) if settings.ranker else ()) as servers:
        return [
            {"world": each.kind, "env": each.scenario.command_line(), **_measure(each, servers, settings)}
            for each in cases
        ]


def _measure(case: _Case, servers: Cluster, settings: Settings) -> Row:
    scenario = case.scenario
    level = scenario.make().unwrapped
    world = level.truth if isinstance(level, Level | Course) else None
    task: dict[str, Any] = {"world": world, "costs": case.costs}
    options: dict[str, Any] = task | ({"ranker": settings.ranker} if settings.ranker else {})
    frames = record(
        scenario, VectorAgent(_SLOTS, **options), settings.episodes or _ROUNDS, settings.first_seed
    )
    meter, spent = Meter(servers.servers), defaultdict[str, float](float)
    with ExitStack() as opened:

        def callers(stream: bool) -> list[Agent]:
            made = (Agent.connect(servers.address, stream=stream, **task) for _ in range(_CALLING_SLOTS))
            return list(map(opened.enter_context, made))

        ways: dict[str, Sequence[Agent | Recorder] | VectorAgent] = {
            "Agent": [Agent(**options) for _ in range(_SLOTS)],
            "VectorAgent": VectorAgent(_SLOTS, **options),
            "Recorder": [Recorder(Agent(**options)) for _ in range(_CALLING_SLOTS)],
            "Plan": callers(stream=False),
            "PlanStream": callers(stream=True),
            "PlanBatch": opened.enter_context(VectorAgent.connect(servers.address, _SLOTS, **task)),
        }
        stepping = 0.0
        for frame, nanoseconds in zip(frames, step_again(scenario, frames, settings.first_seed), strict=True):
            stepping += nanoseconds / 1000 / _SLOTS
            for name, way in ways.items():
                spent[name] += _decide(way, frame, meter)

    one_step = stepping / len(frames)
    # About three times the steps just replayed, to stand out from the spread in a command's start.
    episodes = _BLOCK * max(1, 3 * sum(int(frame.first.sum()) for frame in frames[1:]) // _BLOCK)
    commands = _commands(case, world, episodes, settings)
    return {
        "env_step_us": one_step,
        **{name: total / stepping for name, total in spent.items()},
        **{name: each / one_step for name, each in commands.items()},
        "kb_per_slot": kilobytes_per_slot(frames, options),
    }


def _decide(way: Sequence[Agent | Recorder] | VectorAgent, frame: Frame, meter: Meter) -> float:
    """Microseconds a decision."""
    if isinstance(way, VectorAgent):
        way.reset(frame.first)
        return meter(way.act, frame.obs)[1] / way.n
    turns = []
    for slot, agent in enumerate(way):
        if frame.first[slot]:
            agent.reset()
        turns.append((agent, rows_of(frame.obs, slot)))
    return meter(lambda each: [agent.act(seen) for agent, seen in each], turns)[1] / len(way)


def _commands(case: _Case, world: World | None, episodes: int, settings: Settings) -> dict[str, float]:
    """Microseconds a step, the simulator's included. A short run is taken off, to leave out the start."""
    common = [
        *shlex.split(case.scenario.command_line()),
        "--seed",
        str(settings.first_seed),
        "--workers",
        "1",
    ]
    common += ["--ranker", settings.ranker] if settings.ranker else []
    runs = []
    with tempfile.TemporaryDirectory() as folder:
        if world:
            world.save(path := os.path.join(folder, "world.toml"))
            common += ["--world", path]

        def run(*command: Any) -> tuple[float, bytes]:
            before, variables = children_cpu(), os.environ | {"MINARI_DATASETS_PATH": folder}
            output = subprocess.check_output([*FOGPLAN, *map(str, command), *common], env=variables)
            return children_cpu() - before, output

        for count in (_BLOCK, _BLOCK + episodes):
            evaluating, shard = run("eval", "--episodes", count, "--shard", 0, "--json")
            collecting, _ = run(
                "collect",
                "--episodes",
                count,
                "--keep-failures",
                "--dataset",
                f"d{count}-v0",
                *["--costs"] * case.costs,
            )
            steps = sum(ours["steps"] for _, ours, _ in json.loads(shard)["records"])
            runs.append((steps, evaluating, collecting))
    steps, *seconds = (long - short for short, long in zip(*runs, strict=True))
    return {name: each * 1e6 / steps for name, each in zip(("eval", "collect"), seconds, strict=True)}
