"""The expert's decisions as a dataset's `infos`."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fogplan import Belief, Decision, Purpose, Subgoal
from fogplan_core.belief.value import compiled_world_of
from fogplan_core.world.compiling import CompiledWorld
from fogplan_core.world.tiles import TILE_COUNT

NO_ADVICE = -1
_NUMBERS = "advised_action", "subgoal_purpose", "subgoal_object", "subgoal_cell", "costs", "costs_to_goal"
ADVICE_NAMES = *_NUMBERS, "sentence"
LEGENDS = {"subgoal_purposes": [purpose.name.lower() for purpose in Purpose]}


def advice_columns(
    decisions: Sequence[Decision], belief: Belief | None, sentences: bool, costs: bool
) -> dict[str, NDArray[Any]]:
    """A row for each decision, and an empty one for the last observation. `belief` is the last."""
    compiled_world = compiled_world_of(belief or Belief())
    actions = [NO_ADVICE if decision.action is None else decision.action for decision in decisions]
    subgoals = np.array([*(decision.subgoal for decision in decisions), Subgoal()], np.int32)
    columns = [
        np.array([*actions, NO_ADVICE], np.int8),
        subgoals[:, 0].astype(np.uint8),
        _types_and_colours(compiled_world)[subgoals[:, 1]],
        subgoals[:, 2:],
    ]
    if costs:
        unknown = (np.inf,) * len(compiled_world.world.parts.actions)
        columns.append(
            np.array([*(decision.costs or unknown for decision in decisions), unknown], np.float32)
        )
        columns.append(np.array([*(decision.costs_to_goal for decision in decisions), False]))
    advice: dict[str, Any] = dict(zip(_NUMBERS, columns, strict=False))
    if sentences:
        said = (decision.intent.sentence or decision.reason for decision in decisions)
        advice["sentence"] = np.array([*(sentence.encode() for sentence in said), b""])
    return advice


@lru_cache(maxsize=64)
def _types_and_colours(compiled_world: CompiledWorld) -> NDArray[np.uint8]:
    """For each tile, the two numbers that the environment's images give it."""
    decoder, table = compiled_world.tables.decoder, np.zeros((TILE_COUNT, 2), np.uint8)
    for code, tile in sorted(zip(decoder.codes, decoder.tiles, strict=True)):
        if code and tile < TILE_COUNT:
            table[tile] = (code - 1) & 0xFF, (code - 1) >> 8 & 0xFF
    return table


def as_infos(columns: dict[str, NDArray[Any]]) -> dict[str, Any]:
    """The advice among an episode's columns. Minari takes text only as a list."""
    infos: dict[str, Any] = {name: columns[name] for name in _NUMBERS if name in columns}
    if "sentence" in columns:
        infos["sentence"] = [sentence.decode() for sentence in columns["sentence"].tolist()]
    return infos
