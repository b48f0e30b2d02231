"""Episodes side by side, in memory that kernels change in place."""

import copy
import operator
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from fogplan_core.belief.compiled_context import CompiledContext
from fogplan_core.belief.packing import belief_of, context_of, packed
from fogplan_core.belief.slot import NOT_BEGUN, READ, Slot
from fogplan_core.belief.storage import (
    ACTIONS_PER_CELL,
    BELIEF_CHECKS,
    INCONSISTENT,
    UNPACKED,
    pack,
    roll_back,
    unpack,
)
from fogplan_core.belief.value import Belief
from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_CELLS
from fogplan_core.observation import View
from fogplan_core.options import Options
from fogplan_core.record import address_of, linking
from fogplan_core.world.tables import ANY

_LEAST_ROOM = 640
# Slots that share one mapping of memory.
_BLOCK = 256


class Batch:
    """A step works on a batch or on a `part` of one. Each slot has a phase and a situation."""

    def __init__(self, size: int) -> None:
        self.slots: list[Slot] = []
        while len(self.slots) < size:
            self.slots += Slot.many(min(size - len(self.slots), _BLOCK))
        for slot in self.slots:
            slot.now.state.step = NOT_BEGUN
        self._addresses = np.array([address_of(slot) for slot in self.slots], np.uintp)
        self._phases = np.zeros(size, np.uint8)
        self._rooms: list[Any] = [None] * size
        self._scratch, self._unread = bytearray(4096), bytes([READ]) * size
        self.compiled_contexts: list[Any] = [None] * size
        self._span(0, size)

    def _span(self, first: int, last: int) -> None:
        self.first, self.size = first, last - first
        # A memoryview is the quickest buffer to hand to a kernel.
        self.addresses = self._addresses[first:last].data
        self.phases: Any = self._phases[first:last].data

    def part(self, first: int, last: int) -> "Batch":
        """The same slots, under the same indices. Parts that do not overlap may be used at once."""
        part = copy.copy(self)
        part._scratch = bytearray(4096)
        part._span(first, last)
        return part

    def waiting(self, phase: int) -> Iterator[int]:
        phases, index = bytes(self.phases), -1
        while (index := phases.find(phase, index + 1)) >= 0:
            yield self.first + index

    def phase(self, index: int) -> int:
        return int(self.phases[index - self.first])

    def enter(self, index: int, phase: int) -> None:
        self.phases[index - self.first] = phase

    def has_begun(self, index: int) -> bool:
        return self.slots[index].now.state.step != NOT_BEGUN

    def clear(self, index: int) -> None:
        self.slots[index].now.state.step = NOT_BEGUN

    def begin_step(self) -> list[Any]:
        """Returns the situations, as a new list: the last step's decisions keep the old one."""
        self.phases[:], self.compiled_contexts = self._unread, self.compiled_contexts.copy()
        return self.compiled_contexts

    def undo_step(self, compiled_contexts: list[Any]) -> None:
        """Undo the latest step, finished or not, given the `compiled_contexts` from before it. Idempotent."""
        if self.compiled_contexts is compiled_contexts:
            return
        roll_back(self.addresses, self.phases)
        for slot, compiled_context in zip(self.slots, compiled_contexts, strict=True):
            slot.mission_changed = False
            if compiled_context:
                slot.setting = compiled_context.setting
        self.compiled_contexts = compiled_contexts

    def pass_on(self, phase: int, to: int) -> None:
        self.phases[:] = bytes(self.phases).replace(bytes([phase]), bytes([to]))

    def begin(self, index: int, compiled_context: CompiledContext) -> None:
        """Make the slot ready for an episode's first observation."""
        slot, tests = self.slots[index], compiled_context.options.lessons.tests
        self.set_context(index, compiled_context)
        slot.now.state.step, slot.now.state.tests_count, slot.lists_differ = NOT_BEGUN, len(tests), True
        if tests:
            slot.now.tests[: len(tests)] = tests  # type: ignore[index]

    def plan(self, index: int) -> bytes:
        """The last action first."""
        plan: bytes = self._rooms[index][2][: self.slots[index].now.state.plan_header.length].tobytes()
        return plan

    def set_context(self, index: int, compiled_context: CompiledContext) -> None:
        self.compiled_contexts[index], self.slots[index].setting = compiled_context, compiled_context.setting

    def grow(self, index: int, cells: int) -> None:
        """Let the slot hold a map, and a view, of this many cells. What it holds stays."""
        slot, room = self.slots[index], min(max(2 * cells, _LEAST_ROOM), MAX_CELLS)
        parts = [(memory.grid, "cells", np.int64, room) for memory in (slot.now, slot.before)]
        parts += [(memory, "plan", np.uint8, ACTIONS_PER_CELL * room) for memory in (slot.now, slot.before)]  # type: ignore[misc]
        parts += [(slot, name, np.uint8, room) for name in ("tiles", "turns")]  # type: ignore[misc]
        arrays = [np.empty(length, kind) for _, _, kind, length in parts]
        for array, old in zip(arrays, self._rooms[index] or (), strict=False):
            array[: len(old)] = old
        links = [
            linking(owner, name, array) for (owner, name, _, _), array in zip(parts, arrays, strict=True)
        ]
        links.append(partial(operator.setitem, self._rooms, index, arrays))
        # Python raises KeyboardInterrupt only between bytecodes, and this line's calls run none. So the slot
        # never points to arrays of two sizes, nor to any that have been freed.
        list(map(operator.call, links))

    def room(self) -> int:
        """How many cells all its slots can hold."""
        return sum([len(arrays[0]) for arrays in self._rooms if arrays])

    def load(self, index: int, data: bytes, compiled_context: CompiledContext) -> None:
        """Raises InvalidInput, and leaves the slot without a belief, unless the bytes are sound."""
        self.set_context(index, compiled_context)
        while (outcome := unpack(self.slots[index], data, BELIEF_CHECKS)) != UNPACKED:
            if outcome == INCONSISTENT:
                self.clear(index)
                raise InvalidInput("belief", "its parts do not agree with each other, or with its world")
            self.grow(index, outcome)

    def put(self, index: int, belief: Belief, options: Options | None = None) -> None:
        """By default, under the options that the slot has."""
        self.load(
            index,
            packed(belief),
            CompiledContext(context_of(belief), options or self.compiled_contexts[index].options),
        )

    def packed(self, index: int) -> bytes:
        while (size := pack(self.slots[index], self._scratch)) > len(self._scratch):
            self._scratch = bytearray(2 * size)
        return bytes(memoryview(self._scratch)[:size])

    def belief(self, index: int) -> Belief:
        return belief_of(self.packed(index), self.compiled_contexts[index].context)

    def view(self, index: int) -> View:
        seen = self.slots[index].seen
        tiles = self._rooms[index][4][: seen.width * seen.height].reshape(seen.width, seen.height).copy()
        direction, hand = (None if value == ANY else value for value in (seen.direction, seen.hand))
        return View(tiles, seen.column, seen.row, direction, hand)

    def show(self, index: int, view: View) -> None:
        """Give the slot a view that has been checked."""
        if self._rooms[index] is None or view.tiles.size > len(self._rooms[index][4]):
            self.grow(index, view.tiles.size)
        self._rooms[index][4][: view.tiles.size] = view.tiles.ravel()
        describe(self.slots[index].seen, view)


def describe(seen: Any, view: View) -> None:
    (seen.width, seen.height), seen.column, seen.row = view.tiles.shape, view.column, view.row
    seen.direction, seen.hand = (ANY if value is None else value for value in (view.direction, view.hand))
