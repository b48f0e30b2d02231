"""Tries the action numbers whose effect is not known, which no plan would take."""

from random import Random

from fogplan.agent import Agent
from fogplan_core.belief.value import compiled_world_of
from fogplan_core.world.actions import HEADING_NAMES, PRIMITIVE_NAMES
from fogplan_core.world.model import World
from fogplan_core.world.tiles import KIND_NAMES
from fogplan_monitor.learn.numbering import Numbering

_PLANNED = set(PRIMITIVE_NAMES) - {"done"}
_TRIES = 4  # of each number at an episode's start, while it is not known which ones move the agent
_MOST_EPISODES = 6  # that begin in this way


class Probes:
    """Chooses actions for one episode of experiments after another."""

    def __init__(self, trusts_actions: bool) -> None:
        self._episodes_left = 0 if trusts_actions else _MOST_EPISODES
        self._queue: list[int] = []
        self._unknown: list[int] = []
        self._underfoot: list[int] = []  # the planner tries these only on the cell ahead
        self._tried: set[object] = set()
        self._doubts_unproven = False

    def begin(self, numbering: Numbering, base: World, world: World, random: Random, is_stuck: bool) -> None:
        """Begin an episode in `world`, which has the present guess at the actions that `base` declares.

        An unproven number is doubted if another has been renamed, or if the agent `is_stuck`.
        """
        unproven = [number for number in range(len(numbering.actions)) if number not in numbering.proven]
        proven = {numbering.actions[number] for number in numbering.proven}
        can_move = proven >= {"left", "right", "forward"} or proven >= set(HEADING_NAMES)
        self._queue = [] if can_move or self._episodes_left <= 0 else unproven * _TRIES
        self._episodes_left -= 1
        random.shuffle(self._queue)
        self._doubts_unproven, self._tried = is_stuck or numbering.actions != base.parts.actions, set()
        # The planner takes no action that the world has no rule for.
        idle = [number for number, name in enumerate(world.parts.actions) if name not in _PLANNED]
        self._unknown = sorted({*idle, *(unproven if self._doubts_unproven else ())})
        self._underfoot = [number for number, name in enumerate(world.parts.actions) if name == "toggle"]

    def choose(self, agent: Agent) -> int | None:
        """The next number to try, if any. Each unknown one is tried once on each type ahead and underfoot."""
        if not self._queue and (belief := agent.belief):
            tiles = compiled_world_of(belief).legend.tiles
            front, ground = (tiles[belief.chart.at(*cell)] for cell in (belief.pose.front, belief.pose[:2]))
            situations = {(front.kind, front.state, belief.hand), (ground.kind,)} - self._tried
            self._tried |= situations
            is_held = tiles[belief.hand].kind != "empty"
            if any(self._is_of_interest(str(kind), is_held) for kind, *_ in situations):
                self._queue = self._unknown.copy()
            if (ground.kind,) in situations and (ground.kind not in KIND_NAMES or ground.kind == "floor"):
                self._queue += self._underfoot
        return self._queue.pop() if self._queue else None

    def _is_of_interest(self, kind: str, is_held: bool) -> bool:
        if kind not in KIND_NAMES:
            return True
        return self._doubts_unproven and (
            kind not in ("empty", "wall", "lava") or (kind == "empty" and is_held)
        )
