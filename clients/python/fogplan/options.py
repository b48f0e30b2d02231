"""The options that every agent takes, checked once."""

from collections.abc import Mapping
from typing import TypedDict

from fogplan.observations import whole_number
from fogplan_core.errors import InvalidInput
from fogplan_core.goal import Goal
from fogplan_core.ledger import Rule
from fogplan_core.limits import DEFAULT_NODE_BUDGET, MAX_NODE_BUDGET
from fogplan_core.observation import Footing
from fogplan_core.planning import Options


class AgentOptions(TypedDict, total=False):
    node_budget: int
    goal: Goal | None
    mission: str | None
    tile_types: Mapping[int, Footing | str] | None
    done_actions: bool
    explain: bool


class Task:
    """What an episode is asked to do. `mission` is None when each observation brings its own."""

    __slots__ = ("mission", "options")

    def __init__(self, options: Options, mission: str | None) -> None:
        if options.goal is not None:
            if not isinstance(options.goal, Goal):
                raise InvalidInput("goal", "expected a fogplan.Goal; pass text as mission=")
            if mission:
                raise InvalidInput("goal", "give a goal or a mission, not both")
            mission = ""
        self.options = options
        self.mission = mission

    def varied(self, goal: Goal | None, mission: str | None, rules: tuple[Rule, ...]) -> "Task":
        """This task with the rules learned so far, and with another goal or mission if one is given."""
        if goal is None and mission is None:
            return Task(self.options._replace(rules=rules), self.mission) if rules else self
        return Task(self.options._replace(goal=goal, rules=rules), mission)


def read_task(
    *,
    node_budget: int = DEFAULT_NODE_BUDGET,
    goal: Goal | None = None,
    mission: str | None = None,
    tile_types: Mapping[int, Footing | str] | None = None,
    done_actions: bool = False,
    explain: bool = False,
) -> Task:
    footings = [
        (whole_number("tile_types", number, 11, 255), _read_footing(footing))
        for number, footing in dict(tile_types or {}).items()
    ]
    options = Options(
        goal=goal,
        node_budget=whole_number("node_budget", node_budget, 1, MAX_NODE_BUDGET),
        tile_types=tuple(sorted(footings)),
        done_actions=bool(done_actions),
        explain=bool(explain),
    )
    return Task(options, mission)


def _read_footing(footing: Footing | str) -> Footing:
    try:
        return Footing[footing.strip().upper()] if isinstance(footing, str) else Footing(footing)
    except (KeyError, ValueError):
        raise InvalidInput("tile_types", f"{footing!r} is not walkable, deadly or solid") from None
