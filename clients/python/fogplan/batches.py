"""Converts a vector environment's observations to a step's inputs, vectorised where possible."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fogplan.observations import (
    UINT8,
    as_bytes,
    read_image,
    read_mission,
    read_observation,
    whole_number,
)
from fogplan.options import Task
from fogplan_core.counters import pack_counters
from fogplan_core.errors import InvalidInput
from fogplan_core.inputs import (
    CHANNELS,
    COUNTER_BYTES,
    COUNTERS,
    DIRECTION,
    EXECUTED,
    OFFSET,
    REWARD,
    WIDTH,
    Input,
)
from fogplan_core.limits import MAX_ACTIONS, MAX_REWARD
from fogplan_core.observation import Observation

_UNREAD = object()


class BatchReader:
    """Reads batches of observations. It caches the image shape and the missions, which seldom change."""

    def __init__(self, size: int) -> None:
        self.inputs = np.zeros((size, Input.size() // 4), np.int32)
        self._size, self._shape = size, tuple[int, ...]()
        self._has_counters = False
        self._raw: Any = [_UNREAD] * size

    def read(
        self,
        obs: Any,
        executed: Any,
        tasks: Sequence[Task],
        unknown: list[int],
        only: list[int] | None = None,
    ) -> tuple[bytes, dict[int, str]]:
        """Fill `inputs`, and return the images' bytes and some missions by slot.

        The missions are those of the slots in `only`, if given; otherwise those in `unknown` and those that
        differ from the last committed batch.
        """
        if (
            isinstance(obs, list | tuple)
            and len(obs) == self._size
            and isinstance(obs[-1], Mapping)
            and "image" in obs[-1]
        ):
            read = self._each(
                lambda slot: read_observation(
                    obs[slot], tasks[slot].mission, False, tasks[slot].default_mission
                )
            )
            obs = dict(zip(Observation._fields, zip(*read.values(), strict=True), strict=True))
        batch = obs if isinstance(obs, Mapping) else {"image": obs}
        images = self._read_images(self._column("observation.image", batch.get("image")))
        # A slot's world changes only when its episode does.
        self._has_counters |= any(tasks[slot].options.world.declared.counters for slot in unknown)
        if self._has_counters:
            images = self._with_counters(images, batch.get("counters"), tasks)
        self._read_numbers(DIRECTION, "observation.direction", batch.get("direction"), 3)
        self._read_numbers(EXECUTED, "executed_actions", executed, MAX_ACTIONS - 1)
        raw = batch.get("mission")
        raw = [None] * self._size if raw is None else self._column("observation.mission", raw)

        def mission(slot: int) -> str:
            task = tasks[slot]
            return (
                read_mission(task.default_mission if raw[slot] is None else raw[slot])
                if task.mission is None
                else task.mission
            )

        missions = self._each(mission, only or {*unknown, *self._differing(raw)})
        self._pending = raw.copy() if isinstance(raw, np.ndarray) else tuple(raw)
        return images, missions

    def set_rewards(self, rewards: Sequence[float]) -> None:
        """Fill in what each slot's last action paid. An empty sequence says that this is not known."""
        self.inputs.view(np.float32)[:, REWARD] = (
            np.where(np.abs(rewards) <= MAX_REWARD, rewards, np.nan) if rewards else np.nan
        )

    def commit(self) -> None:
        """Remember the missions of the batch just read. Call it once the step has succeeded."""
        self._raw = self._pending

    def _differing(self, raw: Any) -> list[int]:
        old = self._raw
        if isinstance(raw, np.ndarray) and raw.dtype != object and getattr(old, "shape", None) == raw.shape:
            slots: list[int] = np.flatnonzero((raw != old).reshape(self._size, -1).any(axis=1)).tolist()
            return slots
        # A mutable object's text may change, so only the same `str` or None counts as unchanged.
        return [
            slot
            for slot, (new, last) in enumerate(zip(raw, old, strict=True))
            if not (new is last and (type(new) is str or new is None))
        ]

    def _each(self, read: Callable[[int], Any], slots: Any = None) -> dict[int, Any]:
        found, slot = {}, 0
        try:
            for slot in range(self._size) if slots is None else sorted(slots):
                found[slot] = read(slot)
        except InvalidInput as error:
            raise InvalidInput(error.field, f"{error.problem} (in slot {slot})") from None
        return found

    def _column(self, field: str, given: Any) -> Any:
        given = np.asarray(given) if hasattr(given, "__array__") else given
        if (
            isinstance(given, str | bytes)
            or getattr(given, "ndim", 1) == 0
            or not hasattr(given, "__len__")
            or len(given) != self._size
        ):
            raise InvalidInput(
                field, f"expected a batch of {self._size}, one for each slot, or else env_ids="
            )
        return given

    def _read_images(self, images: Any) -> bytes:
        if not isinstance(images, np.ndarray) or images.ndim != 4 or images.shape != self._shape:
            read: list[NDArray[np.uint8]] = list(self._each(lambda slot: read_image(images[slot])).values())
            self.inputs[:, WIDTH : CHANNELS + 1] = [image.shape for image in read]
            self.inputs[:, OFFSET] = np.cumsum([0, *(image.size for image in read[:-1])])
            self._shape = getattr(images, "shape", ())
            return b"".join(image.tobytes() for image in read)
        data: bytes = (images if images.dtype is UINT8 else as_bytes(images)).tobytes()
        return data

    def _with_counters(self, images: bytes, given: Any, tasks: Sequence[Task]) -> bytes:
        """The images, each followed by its slot's counters. `given` has columns by name, or rows by slot."""
        field = "observation.counters"
        if isinstance(given, Mapping):
            columns = {name: self._column(f"{field}.{name}", column) for name, column in given.items()}
            given = [{name: column[slot] for name, column in columns.items()} for slot in range(self._size)]
        rows = [None] * self._size if given is None else self._column(field, given)
        counters = self._each(lambda slot: pack_counters(rows[slot], tasks[slot].options.world))
        ends = np.cumsum(self.inputs[:, WIDTH : CHANNELS + 1].prod(axis=1)).tolist()
        parts = [images[start:end] + counters[slot] for slot, (start, end) in enumerate(pairwise([0, *ends]))]
        self.inputs[:, COUNTERS] = [len(each) // COUNTER_BYTES for each in counters.values()]
        self.inputs[:, OFFSET] = np.cumsum([0, *map(len, parts[:-1])])
        return b"".join(parts)

    def _read_numbers(self, column: int, field: str, given: Any, highest: int) -> None:
        numbers = -1 if given is None else self._column(field, given)
        usual = isinstance(numbers, np.ndarray) and numbers.dtype.kind in "iu" and numbers.size == self._size
        if usual and numbers.min() >= 0 and numbers.max() <= highest:  # type: ignore[union-attr]
            numbers = numbers.ravel()  # type: ignore[union-attr]
        elif given is not None:
            name = field.removesuffix("s")
            each = self._each(
                lambda slot: -1 if given[slot] is None else whole_number(name, given[slot], 0, highest)
            )
            numbers = list(each.values())
        self.inputs[:, column] = numbers
