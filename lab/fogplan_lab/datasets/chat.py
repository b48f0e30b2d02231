"""Demonstrations as JSON Lines in chat form: an episode a line, a step a turn."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from fogplan import InvalidInput, World
from fogplan.text import action_names, describe_view, instructions
from fogplan_core.files import atomic_writer, check_output
from fogplan_lab.datasets.advice import NO_ADVICE
from fogplan_lab.datasets.drops import Drops, by_cause
from fogplan_lab.datasets.levels import level_of
from fogplan_lab.datasets.recording import Columns, Recipe
from fogplan_lab.origin import Origin
from fogplan_planner.mission import compile_mission


class ChatOutput:
    def __init__(self, recipe: Recipe, path: Path, overwrite: bool) -> None:
        if path.suffix.lower() != ".jsonl" or not path.parent.is_dir():
            raise InvalidInput("jsonl", f"{path} is not a .jsonl file in an existing folder")
        self.name, self.path, self.overwrite, self._recipe = str(path), path, overwrite, recipe
        self._world = recipe.agent.load_world()
        self._check()
        with recipe.tapes() as tapes:
            for tape in tapes:
                describe_view(tape.reset(seed=recipe.first_seed)[0], world=self._world)
                if tape.action_space.n > len(action_names(self._world)):  # type: ignore[attr-defined]
                    raise InvalidInput(
                        "jsonl",
                        "this environment has more actions than its world names; list them with --world",
                    )

    def parts_folder(self, root: Path | None) -> Path:
        return (root or self.path.parent / ".fogplan") / self.path.name

    def write(self, episodes: Iterable[Columns], origin: Origin, drops: Drops) -> None:
        counted = Drops()
        with atomic_writer(self.path, f".{self.path.name}.draft") as file:
            for episode in episodes:
                chat = self._chat(episode) | {"dropped_before": by_cause(drops - counted)}
                file.write(json.dumps(chat, ensure_ascii=False).encode() + b"\n")
                counted = drops.copy()
            self._check()

    def _check(self) -> None:
        check_output("jsonl", self.path, self.overwrite)

    def _chat(self, episode: Columns) -> dict[str, Any]:
        seed = int(episode["seed"][0])
        turns = _turns(episode, self._recipe.agent.mission, self._world)
        return {
            "messages": [{"role": role, "content": content} for role, content in turns],
            "env_id": level_of(seed, self._recipe.scenarios).env_id,
            "seed": seed,
            "return": float(episode["reward"].sum()),
        }


def _task_in(mission: str, world: World) -> str:
    """The world's own goal stands in for a placeholder, as it does for the expert."""
    with suppress(InvalidInput):
        if compile_mission(mission, world).stages:
            return mission
    return world.parts.goal or mission


def _turns(episode: Columns, given_mission: str | None, world: World) -> Iterator[tuple[str, str]]:
    yield "system", instructions(world)
    names, news, last_mission = action_names(world), "", ""
    for step, executed in enumerate(episode["action"][:-1].tolist()):
        seen: dict[str, Any] = {
            name: episode[name][step] for name in ("image", "direction") if name in episode
        }
        own = episode["mission"][step].decode() if "mission" in episode else ""
        seen["mission"] = mission = given_mission or _task_in(own, world)
        yield "user", news + describe_view(seen, mission != last_mission, world)
        advised = int(episode["advised_action"][step])
        name = "none" if advised == NO_ADVICE else names[advised]
        yield "assistant", f"{episode['sentence'][step].decode()}\nAction: {name}"
        news = "" if executed == advised else f"Another action ran instead: {names[executed]}.\n"
        last_mission = mission
