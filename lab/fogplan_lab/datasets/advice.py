"""The expert's decisions as a dataset's `infos`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fogplan import Decision, Purpose, Subgoal
from fogplan_core.world.tiles import LOCKED_DOOR, OPEN_DOOR, SHUT_DOOR

NO_ADVICE = -1
_NUMBERS = "advised_action", "subgoal_purpose", "subgoal_object", "subgoal_cell"
LEGENDS = {"subgoal_purposes": [purpose.name.lower() for purpose in Purpose]}


def advice_columns(decisions: Sequence[Decision], sentences: bool) -> dict[str, NDArray[Any]]:
    """A row for each decision, and an empty one for the last observation."""
    actions = [NO_ADVICE if decision.action is None else decision.action for decision in decisions]
    subgoals = np.array([*(decision.subgoal for decision in decisions), Subgoal()], np.int32)
    kind, colour = np.divmod(subgoals[:, 1], 8)
    kind[(kind == SHUT_DOOR) | (kind == LOCKED_DOOR)] = OPEN_DOOR
    columns = (
        np.array([*actions, NO_ADVICE], np.int8),
        subgoals[:, 0].astype(np.uint8),
        np.stack([kind, colour], 1).astype(np.uint8),
        subgoals[:, 2:],
    )
    advice: dict[str, Any] = dict(zip(_NUMBERS, columns, strict=True))
    if sentences:
        advice["sentence"] = np.array([*(decision.reason.encode() for decision in decisions), b""])
    return advice


def as_infos(columns: dict[str, NDArray[Any]]) -> dict[str, Any]:
    """The advice among an episode's columns. Minari takes text only as a list."""
    infos: dict[str, Any] = {name: columns[name] for name in _NUMBERS}
    if "sentence" in columns:
        infos["sentence"] = [sentence.decode() for sentence in columns["sentence"].tolist()]
    return infos
