"""Validates the options that every agent takes."""

import os
from collections.abc import Mapping
from typing import Any, TypedDict

from fogplan.functions import ObserveFunction
from fogplan.observations import read_mission, whole_number
from fogplan_core.belief.ledger import Ledger
from fogplan_core.errors import InvalidInput
from fogplan_core.goal import Goal
from fogplan_core.limits import DEFAULT_NODE_BUDGET, MAX_NODE_BUDGET
from fogplan_core.observation import Footing
from fogplan_core.options import Lessons, Options, with_tile_types
from fogplan_core.world.model import USUAL_WORLD, World

WorldSource = World | str | os.PathLike[str]  # itself, a preset's name or a file's path

_NO_LESSONS = Lessons()


class AgentOptions(TypedDict, total=False):
    node_budget: int
    goal: Goal | None
    mission: str | None
    world: WorldSource | None
    tile_types: Mapping[int, Footing | str] | None
    observe: ObserveFunction | str | None
    experiment: bool
    done_actions: bool
    explain: bool
    costs: bool
    temperature: float
    seed: int


class Task:
    """What an episode is asked to do. `mission` is None when each observation brings its own."""

    __slots__ = ("default_mission", "mission", "options")

    def __init__(self, options: Options, mission: str | None) -> None:
        if options.goal is not None:
            if not isinstance(options.goal, Goal):
                raise InvalidInput("goal", "expected a fogplan.Goal; pass text as mission=")
            if mission:
                raise InvalidInput("goal", "give a goal or a mission, not both")
            mission = ""
        self.options, self.mission = options, None if mission is None else read_mission(mission)
        # Used when an observation has no mission: "" if the agent can do without one, or else None.
        self.default_mission = "" if options.experiment or has_own_objective(options.world) else None

    def options_to_send(self) -> Options:
        """The options for a step that sends the mission. Raises InvalidInput if `mission` does not parse.

        The check is made here because the planner cannot tell a user's mission from an observation's, and may
        replace the latter with the world's goal.
        """
        if self.mission and (self.default_mission is not None or self.options.lessons != _NO_LESSONS):
            # Imported here, so that a remote agent loads the grammar only if it must.
            from fogplan_planner.mission import compile_mission

            try:
                compile_mission(self.mission, self.options.world)
            except InvalidInput as error:
                raise InvalidInput("mission", error.problem) from None
        return self.options

    def in_words(self, observed: Any) -> str:
        """The mission with the world's `words` replaced, or else the things that the goal names.

        `observed` is the observation's mission.
        """
        if goal := self.options.goal:
            return ", ".join(f"{each.subject} {each.partner or ''}" for each in (*goal.clauses, *goal.never))
        own = self.mission if self.mission is not None or observed is None else read_mission(observed)
        world = self.options.world
        text = own or world.parts.goal
        if not world.declared.words:
            return text
        # Imported here, so that a remote agent loads the grammar only if it must.
        from fogplan_planner.mission.lexer import split_words, translate

        return " ".join(translate(split_words(text), world))

    def for_episode(self, goal: Goal | None, mission: str | None, lessons: Lessons | None) -> "Task":
        """This task with what has been learned so far, and with another goal or mission if one is given."""
        options = self.options._replace(lessons=lessons) if lessons else self.options
        if goal is None and mission is None:
            return Task(options, self.mission) if lessons else self
        return Task(options._replace(goal=goal), mission)

    def in_world(self, world: World) -> "Task":
        return self if world is self.options.world else Task(self.options._replace(world=world), self.mission)

    def with_registered_names(self) -> "Task":
        return self.in_world(self.options.world.with_registered_names())


def read_task(
    *,
    node_budget: int = DEFAULT_NODE_BUDGET,
    goal: Goal | None = None,
    mission: str | None = None,
    world: WorldSource | None = None,
    tile_types: Mapping[int, Footing | str] | None = None,
    experiment: bool = False,
    done_actions: bool = False,
    explain: bool = False,
    costs: bool = False,
) -> Task:
    options = Options(
        goal=goal,
        node_budget=whole_number("node_budget", node_budget, 1, MAX_NODE_BUDGET),
        world=read_world(world, tile_types),
        done_actions=bool(done_actions),
        explain=bool(explain),
        experiment=bool(experiment),
        costs=bool(costs),
    )
    return Task(options, mission)


def has_own_objective(world: World) -> bool:
    """Whether a world says what to achieve without a mission: by rewards, a goal, or a rule that wins."""
    has_goal = bool(world.parts.goal) or any(rule.ends == "won" for rule in world.parts.rules)
    return has_goal or world.declared.objective == "return"


def read_world(world: WorldSource | None, tile_types: Mapping[int, Footing | str] | None) -> World:
    """The world that the two options describe. Its goal and its words are checked against the language."""
    footings = [
        (whole_number("tile_types", number, 11, 255), _read_footing(footing))
        for number, footing in dict(tile_types or {}).items()
    ]
    named = (USUAL_WORLD if world is None else World.named(world)).with_registered_names()
    if named.parts.goal or named.declared.words:
        # Imported here, so that a remote agent loads the grammar only if it must.
        from fogplan_planner.goals import default_goal
        from fogplan_planner.mission.lexer import check_words

        check_words(named)
        default_goal(named, Ledger())
    return with_tile_types(named, tuple(sorted(footings)))


def _read_footing(footing: Footing | str) -> Footing:
    try:
        return Footing[footing.strip().upper()] if isinstance(footing, str) else Footing(footing)
    except (KeyError, ValueError):
        raise InvalidInput("tile_types", f"{footing!r} is not walkable, deadly or solid") from None
