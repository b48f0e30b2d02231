"""A batch of episodes, in memory that kernels change in place."""

import copy
import operator
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fogplan_core.belief.packing import belief_of, packed
from fogplan_core.belief.records import NOT_BEGUN
from fogplan_core.belief.value import Belief, context_of
from fogplan_core.belief.view import fill_header
from fogplan_core.engine.compiled_context import CompiledContext
from fogplan_core.engine.phases import PENDING
from fogplan_core.engine.slot import PortSlot
from fogplan_core.engine.storage import (
    ACTIONS_PER_CELL,
    BELIEF_CHECKS,
    INCONSISTENT,
    UNPACKED,
    pack,
    roll_back,
    unpack,
)
from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_CELLS
from fogplan_core.observation import View
from fogplan_core.options import Options
from fogplan_core.record import Record, address_of, linking
from fogplan_core.world.tables import ANY

_MIN_CAPACITY = 640  # in cells
_SLOTS_PER_MAPPING = 256  # slots that share one anonymous memory mapping


class GrowingArray(NamedTuple):
    """An array field that the batch allocates, in proportion to the cells that a slot can hold."""

    owner: Record
    field: str
    dtype: type[np.generic]
    items_per_cell: int = 1


class Batch:
    """A slot for each episode, with its phase and its compiled context. A step works on a batch."""

    slot_type: type[PortSlot] = PortSlot

    def __init__(self, size: int) -> None:
        self.slots: Sequence[PortSlot] = [
            slot
            for first in range(0, size, _SLOTS_PER_MAPPING)
            for slot in self.slot_type.many(min(size - first, _SLOTS_PER_MAPPING))
        ]
        for slot in self.slots:
            slot.now.state.step = NOT_BEGUN
        self._addresses = np.array([address_of(slot) for slot in self.slots], np.uintp)
        self._phases = np.zeros(size, np.uint8)
        self._arrays: list[dict[str, NDArray[Any]]] = [{} for _ in range(size)]  # that each slot points to
        self._scratch, self._all_pending = bytearray(4096), bytes([PENDING]) * size
        self.compiled_contexts: list[Any] = [None] * size
        self._restrict(0, size)

    def _restrict(self, first: int, last: int) -> None:
        self.first, self.size = first, last - first
        # A memoryview is the quickest buffer to hand to a kernel.
        self.addresses = self._addresses[first:last].data
        self.phases: Any = self._phases[first:last].data

    def part(self, first: int, last: int) -> Self:
        """A view of a range of slots, under their own indices. Threads may use disjoint parts at once."""
        part = copy.copy(self)
        part._scratch = bytearray(4096)
        part._restrict(first, last)
        return part

    def waiting(self, phase: int) -> Iterator[int]:
        """The indices of the slots that are in this phase."""
        phases, index = bytes(self.phases), -1
        while (index := phases.find(phase, index + 1)) >= 0:
            yield self.first + index

    def phase(self, index: int) -> int:
        return int(self.phases[index - self.first])

    def enter(self, index: int, phase: int) -> None:
        self.phases[index - self.first] = phase

    def pass_on(self, phase: int, to: int) -> None:
        """Move every slot that is in `phase` to the phase `to`."""
        self.phases[:] = bytes(self.phases).replace(bytes([phase]), bytes([to]))

    def has_begun(self, index: int) -> bool:
        return self.slots[index].now.state.step != NOT_BEGUN

    def clear(self, index: int) -> None:
        """Drop the slot's episode."""
        self.slots[index].now.state.step = NOT_BEGUN

    def begin_step(self) -> list[Any]:
        """Make every slot PENDING. Returns a new `compiled_contexts`, since decisions keep the old list."""
        self.phases[:], self.compiled_contexts = self._all_pending, self.compiled_contexts.copy()
        return self.compiled_contexts

    def undo_step(self, compiled_contexts: list[Any]) -> None:
        """Undo the latest step, finished or not, given the `compiled_contexts` from before it. Idempotent."""
        if self.compiled_contexts is compiled_contexts:
            return
        roll_back(self.addresses, self.phases)
        for slot, compiled_context in zip(self.slots, compiled_contexts, strict=True):
            if compiled_context:
                slot.setting = compiled_context.setting
        self.compiled_contexts = compiled_contexts

    def begin(self, index: int, compiled_context: CompiledContext) -> None:
        """Make the slot ready for an episode's first observation."""
        slot, tests = self.slots[index], compiled_context.options.lessons.tests
        self.set_context(index, compiled_context)
        slot.now.state.step, slot.now.state.tests_count, slot.lists_differ = NOT_BEGUN, len(tests), True
        if tests:
            # The row's record is derived from `TriedEvent`, so their fields are in the same order.
            slot.now.tests[: len(tests)] = tests  # type: ignore[index]

    def plan(self, index: int) -> bytes:
        """The slot's planned actions, in reverse."""
        return self._arrays[index]["plan"][: self.slots[index].now.state.plan_header.length].tobytes()

    def set_context(self, index: int, compiled_context: CompiledContext) -> None:
        self.compiled_contexts[index], self.slots[index].setting = compiled_context, compiled_context.setting

    def growing_arrays(self, index: int) -> dict[str, GrowingArray]:
        """The slot's arrays whose size depends on that of its map, each under a name."""
        slot = self.slots[index]
        return {
            "cells": GrowingArray(slot.now.grid, "cells", np.int64),
            "backup cells": GrowingArray(slot.before.grid, "cells", np.int64),
            "plan": GrowingArray(slot.now, "plan", np.uint8, ACTIONS_PER_CELL),
            "backup plan": GrowingArray(slot.before, "plan", np.uint8, ACTIONS_PER_CELL),
            "view": GrowingArray(slot, "tiles", np.uint8),
        }

    def grow(self, index: int, cells: int) -> None:
        """Let the slot hold a map, and a view, of this many cells. Its contents are kept."""
        capacity, wanted = min(max(2 * cells, _MIN_CAPACITY), MAX_CELLS), self.growing_arrays(index)
        arrays = {name: np.empty(capacity * each.items_per_cell, each.dtype) for name, each in wanted.items()}
        for name, old in self._arrays[index].items():
            arrays[name][: len(old)] = old
        links = [linking(each.owner, each.field, arrays[name]) for name, each in wanted.items()]
        links.append(partial(operator.setitem, self._arrays, index, arrays))
        # Python raises KeyboardInterrupt only between bytecodes, and this line's calls run none. So the slot
        # never points to arrays of two sizes, nor to any that have been freed.
        list(map(operator.call, links))

    def capacity(self) -> int:
        """How many cells all its slots can hold."""
        return sum([len(arrays["cells"]) for arrays in self._arrays if arrays])

    def load(self, index: int, data: bytes, compiled_context: CompiledContext) -> None:
        """Load a packed belief. If it is invalid, raises InvalidInput and leaves the slot without one."""
        self.set_context(index, compiled_context)
        while (outcome := unpack(self.slots[index], data, BELIEF_CHECKS)) != UNPACKED:
            if outcome == INCONSISTENT:
                self.clear(index)
                raise InvalidInput("belief", "its parts do not agree with each other, or with its world")
            self.grow(index, outcome)

    def put(self, index: int, belief: Belief, options: Options | None = None) -> None:
        """Load a belief, by default under the options that the slot has. Raises as `load`."""
        compiled_context = CompiledContext(
            context_of(belief), options or self.compiled_contexts[index].options
        )
        self.load(index, packed(belief), compiled_context)

    def packed(self, index: int) -> bytes:
        """The slot's belief as packed bytes."""
        while (size := pack(self.slots[index], self._scratch)) > len(self._scratch):
            self._scratch = bytearray(2 * size)
        return bytes(memoryview(self._scratch)[:size])

    def belief(self, index: int) -> Belief:
        return belief_of(self.packed(index), self.compiled_contexts[index].context)

    def view(self, index: int) -> View:
        """A copy of the slot's latest observation."""
        seen = self.slots[index].seen
        tiles = self._arrays[index]["view"][: seen.width * seen.height].reshape(seen.width, seen.height)
        direction, hand = (None if value == ANY else value for value in (seen.direction, seen.hand))
        return View(tiles.copy(), column=seen.column, row=seen.row, direction=direction, hand=hand)

    def show(self, index: int, view: View) -> None:
        """Give the slot a view that has already been validated."""
        if view.tiles.size > len(self._arrays[index].get("view", ())):
            self.grow(index, view.tiles.size)
        self._arrays[index]["view"][: view.tiles.size] = view.tiles.ravel()
        fill_header(self.slots[index].seen, view)
