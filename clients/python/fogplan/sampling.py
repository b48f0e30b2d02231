"""Boltzmann sampling of moves by their cost-to-go, for varied demonstrations."""

import math
from collections.abc import Sequence
from random import Random

from fogplan_core.errors import InvalidInput
from fogplan_core.planning import Decision, Intent
from fogplan_core.world.actions import HEADING_NAMES

# Any other action may be fatal or irreversible, so it is taken only where it is advised.
_MOVES = {"left", "right", "forward", *HEADING_NAMES}


class Sampler:
    """Samples actions at a temperature. Slot i draws as a single agent would with the seed `seed + i`."""

    def __init__(self, temperature: float, seed: int, size: int) -> None:
        if not isinstance(temperature, int | float) or not 0 < temperature < math.inf:
            raise InvalidInput("temperature", f"{temperature!r} is not a number of steps from 0 up")
        self._temperature, self._seed = temperature, seed
        self.drawn: list[int | None] = [None] * size  # the last draw, if it differed from the advice
        self.reseed(0)

    def reseed(self, offset: int) -> None:
        slots = range(len(self.drawn))
        generators = [Random(self._seed + offset + slot) for slot in slots]
        self._offset, self._generators, self._draws = offset, generators, [0] * len(slots)

    def mark(self) -> tuple[list[int], list[int | None]]:
        """A token for `undo`. It counts the draws, which is cheaper than to copy each generator's state."""
        return self._draws.copy(), self.drawn.copy()

    def undo(self, mark: tuple[list[int], list[int | None]]) -> None:
        """Take back the draws made since `mark`."""
        draws, drawn = mark
        for slot, count in enumerate(draws):
            if count != self._draws[slot]:
                self._generators[slot].seed(self._seed + self._offset + slot)
                for _ in range(count):
                    self._generators[slot].choices((0,), (1,))
        self._draws, self.drawn = draws, drawn

    def resample(self, slot: int, decision: Decision, actions: Sequence[str]) -> Decision:
        """The decision, with its action redrawn from a softmax over the costs of the moves and the advice."""
        self.drawn[slot], costs = None, decision.costs
        if decision.action is None or costs is None:
            return decision
        numbers = [
            number for number, name in enumerate(actions) if name in _MOVES or number == decision.action
        ]
        weights = [
            math.exp((costs[decision.action] - costs[number]) / self._temperature) for number in numbers
        ]
        self._draws[slot] += 1
        (action,) = self._generators[slot].choices(numbers, weights)
        if action == decision.action:
            return decision
        self.drawn[slot] = action
        intent = Intent((), f"stray, and then {decision.intent.sentence}")
        return decision._replace(
            action=action, plan=(action,), reason=f"stray, and then {decision.reason}", intent=intent
        )
