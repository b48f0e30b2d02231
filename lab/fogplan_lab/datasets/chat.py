"""Demonstrations as JSON Lines in chat form: an episode a line, a step a turn."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from fogplan import InvalidInput
from fogplan.text import ACTION_NAMES, INSTRUCTIONS, describe_view
from fogplan_lab.datasets.advice import NO_ADVICE
from fogplan_lab.datasets.levels import level_of
from fogplan_lab.datasets.recording import Columns, Recipe
from fogplan_lab.origin import Origin


class ChatOutput:
    def __init__(self, recipe: Recipe, path: Path, overwrite: bool) -> None:
        if path.suffix.lower() != ".jsonl" or not path.parent.is_dir():
            raise InvalidInput("jsonl", f"{path} is not a .jsonl file in an existing folder")
        self.name, self.path, self.overwrite, self._recipe = str(path), path, overwrite, recipe
        self._check()
        with recipe.tapes() as tapes:
            for tape in tapes:
                describe_view(tape.reset(seed=recipe.first_seed)[0])
                if tape.action_space.n > len(ACTION_NAMES):  # type: ignore[attr-defined]
                    raise InvalidInput(
                        "jsonl", "this environment has actions beyond MiniGrid's, with no names"
                    )

    def parts_folder(self, root: Path | None) -> Path:
        return (root or self.path.parent / ".fogplan") / self.path.name

    def write(self, episodes: Iterable[Columns], origin: Origin) -> None:
        draft = self.path.with_name(f".{self.path.name}.draft")
        try:
            with draft.open("w", encoding="utf-8") as file:
                file.writelines(json.dumps(self._chat(each), ensure_ascii=False) + "\n" for each in episodes)
            self._check()
            draft.replace(self.path)
        finally:
            draft.unlink(missing_ok=True)

    def _check(self) -> None:
        if self.path.exists() and not self.overwrite:
            raise InvalidInput("jsonl", f"{self.path} exists; pass --overwrite to replace it")

    def _chat(self, episode: Columns) -> dict[str, Any]:
        seed = int(episode["seed"][0])
        turns = _turns(episode, self._recipe.agent.mission)
        return {
            "messages": [{"role": role, "content": content} for role, content in turns],
            "env_id": level_of(seed, self._recipe.scenarios).env_id,
            "seed": seed,
            "return": float(episode["reward"].sum()),
        }


def _turns(episode: Columns, given_mission: str | None) -> Iterator[tuple[str, str]]:
    yield "system", INSTRUCTIONS
    news, last_mission = "", None
    for step, executed in enumerate(episode["action"][:-1].tolist()):
        seen: dict[str, Any] = {
            name: episode[name][step] for name in ("image", "direction") if name in episode
        }
        seen["mission"] = mission = given_mission or episode["mission"][step].decode()
        yield "user", news + describe_view(seen, with_mission=mission != last_mission)
        advised = int(episode["advised_action"][step])
        name = "none" if advised == NO_ADVICE else ACTION_NAMES[advised]
        yield "assistant", f"{episode['sentence'][step].decode()}\nAction: {name}"
        news = "" if executed == advised else f"Another action ran instead: {ACTION_NAMES[executed]}.\n"
        last_mission = mission
