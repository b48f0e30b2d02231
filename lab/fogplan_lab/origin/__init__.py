"""A run's origin: what decides its episodes beside its options. Shards merge only if their origins match."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import astuple
from importlib.metadata import version
from pathlib import Path
from typing import Any

from minigrid.envs.babyai.core.verifier import use_done_actions

from fogplan.functions import load_function
from fogplan.success import load_test
from fogplan_lab.episode import AgentSettings
from fogplan_lab.origin.environment import fingerprint
from fogplan_lab.origin.ranker import sample_agent
from fogplan_lab.origin.sources import digest_files, digest_modules, digest_package
from fogplan_lab.scenario import Scenario

Origin = dict[str, Any]

_LIBRARIES = "fogplan", "minigrid", "gymnasium", "numpy"
_OWN = "fogplan", "fogplan_core", "fogplan_planner", "fogplan_monitor", "fogplan_ranker", "fogplan_lab"


def origin_of(scenarios: Sequence[Scenario], agent: AgentSettings) -> Origin:
    """The origin as JSON values, under names that an error can quote."""
    named = [Path(each) for each in astuple(agent) if isinstance(each, str) and os.path.isfile(each)]
    tests = {load_test(scenario.success).__module__ for scenario in scenarios if scenario.success}
    observe = load_function("observe", agent.observe)
    return {
        **{f"{name} version": version(name) for name in _LIBRARIES},
        "BABYAI_DONE_ACTIONS": bool(use_done_actions),
        **sample_agent(agent),
        "world": str(agent.load_world()),
        "files named in options": digest_files(named),
        **({"success test": digest_modules(tests)} if tests else {}),
        **({"observe function": digest_modules({observe.__module__})} if observe else {}),
        "fogplan code": "".join(digest_package(name)[:4] for name in _OWN),
        **{scenario.command_line(): fingerprint(scenario) for scenario in scenarios},
    }


def differences(ours: Any, theirs: Any, path: str = "") -> Iterator[str]:
    """The names at which two JSON values differ."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for name in ours | theirs:
            yield from differences(ours.get(name), theirs.get(name), f"{path} {name}".strip())
    elif ours != theirs:
        yield path
