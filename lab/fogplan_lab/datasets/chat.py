"""Demonstrations as JSON Lines in chat form: an episode or a part of one a line, a step a turn."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from fogplan import InvalidInput, World
from fogplan.text import action_names, describe_view, instructions
from fogplan_core.files import atomic_writer, check_output
from fogplan_lab.datasets.advice import NO_ADVICE
from fogplan_lab.datasets.chat_samples import Turn, samples_of
from fogplan_lab.datasets.drops import Drops, by_cause
from fogplan_lab.datasets.levels import level_of
from fogplan_lab.datasets.recording import Columns, Recipe
from fogplan_lab.origin import Origin


class ChatOutput:
    def __init__(self, recipe: Recipe, path: Path, overwrite: bool) -> None:
        if path.suffix.lower() != ".jsonl" or not path.parent.is_dir():
            raise InvalidInput("jsonl", f"{path} is not a .jsonl file in an existing folder")
        self.name, self.path, self.overwrite, self._recipe = str(path), path, overwrite, recipe
        self._world = recipe.agent.load_world()
        self._check()
        with recipe.tapes() as tapes:
            for tape in tapes:
                describe_view(tape.reset(seed=recipe.first_seed)[0], False, self._world, recipe.agent.observe)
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
                for chat in self._chats(episode):
                    chat["dropped_before"], counted = by_cause(drops - counted), drops.copy()
                    file.write(json.dumps(chat, ensure_ascii=False).encode() + b"\n")
            self._check()

    def _check(self) -> None:
        check_output("jsonl", self.path, self.overwrite)

    def _chats(self, episode: Columns) -> Iterator[dict[str, Any]]:
        seed, limit = int(episode["seed"][0]), self._recipe.max_tokens
        for first, messages in samples_of(
            instructions(self._world), list(_turns(episode, self._world)), limit
        ):
            yield {
                "messages": [{"role": role, "content": content} for role, content in messages],
                "env_id": level_of(seed, self._recipe.scenarios).env_id,
                "seed": seed,
                "return": float(episode["reward"].sum()),
                **({"first_step": first} if limit else {}),
            }


def _turns(episode: Columns, world: World) -> Iterator[Turn]:
    names, news = action_names(world), ""
    for step, executed in enumerate(episode["action"][:-1].tolist()):
        task, view, sentence, *memory = (
            episode[name][step].decode()
            for name in ("task", "view", "sentence", "needed_memory", "other_memory")
        )
        advised = int(episode["advised_action"][step])
        name = "none" if advised == NO_ADVICE else names[advised]
        yield Turn(task, view, f"{sentence}\nAction: {name}", news, *memory)
        news = "" if executed == advised else f"Another action ran instead: {names[executed]}."
