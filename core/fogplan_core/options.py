"""A request's options, which a caller usually sets once for all its steps."""

from functools import lru_cache
from typing import Any, NamedTuple

from fogplan_core.belief.ledger import Ledger
from fogplan_core.belief.parts import NEVER, OUT_OF_REACH, TriedEvent
from fogplan_core.belief.value import Belief
from fogplan_core.goal.algebra import Goal
from fogplan_core.limits import DEFAULT_NODE_BUDGET
from fogplan_core.observation import Footing
from fogplan_core.world.model import USUAL_WORLD, World
from fogplan_core.world.rows import Traits
from fogplan_core.world.tiles import Tile

_FOOTINGS: dict[Footing, dict[str, Any]] = {
    Footing.SOLID: {"walkable": False},
    Footing.WALKABLE: {"walkable": True},
    Footing.DEADLY: {"deadly": True},
}


class Lessons(NamedTuple):
    """What was learned in one episode, for use in the next."""

    ledger: Ledger = Ledger()  # only its `rules` and `model`
    palette: tuple[Tile, ...] = ()
    tests: tuple[TriedEvent, ...] = ()  # the experiments that need not be made again

    @classmethod
    def of(cls, belief: Belief) -> "Lessons":
        """The part of an episode's last belief that holds in other episodes too."""
        ledger = belief.ledger
        model = ledger.model._replace(noisy=ledger.model.noisy or ledger.slips > 1)
        tests = tuple(
            test if test.step == NEVER else test._replace(step=NEVER)
            for test in belief.tests
            if test.event < OUT_OF_REACH
        )
        return cls(Ledger(rules=ledger.rules, model=model), belief.palette, tests)


class Options(NamedTuple):
    goal: Goal | None = None  # replaces the observation's mission
    node_budget: int = DEFAULT_NODE_BUDGET  # the most nodes that one step may expand
    lessons: Lessons = Lessons()  # read on the first step only
    world: World = USUAL_WORLD
    done_actions: bool = False  # the level runs under BABYAI_DONE_ACTIONS
    explain: bool = False  # return the ranked candidates too
    experiment: bool = False  # enter unknown tiles, and look for experiments while there is no goal
    costs: bool = False  # return each action's cost too


@lru_cache(maxsize=64)
def with_tile_types(world: World, tile_types: tuple[tuple[int, Footing], ...]) -> World:
    """The world with a footing for each of these type numbers. It is a short form for a world file."""
    names = dict(world.parts.types)
    rows = (
        Traits(names.get(number, f"type{number}"), **_FOOTINGS[footing]) for number, footing in tile_types
    )
    return world.with_rows(rows) if tile_types else world
