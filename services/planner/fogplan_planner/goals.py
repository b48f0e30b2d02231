"""Chooses an episode's goal: the caller's, its mission's, or else its world's default."""

from functools import lru_cache

from fogplan_core.belief import Belief, Plan, WatchdogState
from fogplan_core.belief.context import Context
from fogplan_core.belief.ledger import Ledger
from fogplan_core.errors import InvalidInput
from fogplan_core.goal import Clause, Description, Goal, Noun, Verb
from fogplan_core.limits import MAX_MISSION_LENGTH
from fogplan_core.options import Options
from fogplan_core.world.model import World
from fogplan_core.world.rows import Rule
from fogplan_planner.mission import compile_mission
from fogplan_planner.mission.compiling import parse_mission
from fogplan_planner.mission.prohibitions import prohibited_things
from fogplan_planner.mission.things import is_deadly

_WIN = Goal.of(Clause(Verb.WIN))
_WAYS_ON = "; to go on, pass mission= or goal=, or give the world a goal"
_KEEP_PROHIBITION = "; no other goal stands in for a mission with a prohibition, so pass mission= or goal="


def first_context(text: str, options: Options, old: Context | None = None) -> Context:
    """The context of a new episode. `old` is the last episode's, if the caller did not call `reset`."""
    lessons = options.lessons
    if old is not None and old.goal.stages and not (text and old.mission) and options.goal is None:
        text = old.mission
        options = options if old.mission or is_by_default(old) else options._replace(goal=old.goal)
    mission, goal = _goal_for(text, options, lessons.ledger)
    return Context(mission, goal, ledger=lessons.ledger, palette=lessons.palette, world=options.world)


def current_context(text: str, options: Options, old: Context) -> Context:
    """The context for this step, which is `old` itself if nothing has changed.

    A goal that the caller once sent is kept. One from a mission is kept until another mission comes:
    text that does not compile is then a remark.
    """
    has_remark = options.goal is None and text != old.mission and _is_remark(text, old)
    if has_remark != old.has_remark:
        old = old._replace(has_remark=has_remark)
    if has_remark:
        return old
    if (
        options.goal is None
        and old.goal.stages
        and not is_by_default(old)
        and (text == old.mission or not (text and old.mission))
    ):
        return old
    if old.world.declared.objective == "return" and options.goal is None and text in (old.mission, ""):
        return old
    mission, goal = _goal_for(text, options, old.ledger)
    return old if (mission, goal) == (old.mission, old.goal) else old._replace(mission=mission, goal=goal)


def _is_remark(text: str, old: Context) -> bool:
    """Whether text that does not compile follows a mission that did. Raises InvalidInput if it prohibits."""
    if not text.strip() or _understood(text, old.world) or not _understood(old.mission, old.world):
        return False
    if _drops_prohibition(text, old.goal, old.world):
        _refuse(text, old.world, _KEEP_PROHIBITION)
    return True


def is_by_default(context: Context) -> bool:
    """Whether the goal is the world's default, because there is no mission that compiles."""
    if context.goal == _WIN or not context.goal.stages:
        return _understood(context.mission, context.world) is None
    has_own = context.ledger.model.goal or context.world.parts.goal
    return (
        bool(has_own)
        and _understood(context.mission, context.world) is None
        and context.goal == default_goal(context.world, context.ledger)
    )


def _goal_for(text: str, options: Options, ledger: Ledger) -> tuple[str, Goal]:
    """The mission to record, and the goal. Raises InvalidInput if there is no acceptable goal."""
    world = options.world
    if world.declared.objective == "return":
        return _prohibitions_of(text, options)
    if options.goal is not None:
        return "", options.goal
    if goal := _understood(text, world):
        return text, goal
    goal = default_goal(world, ledger)
    if not goal.stages and not options.experiment:
        _refuse(text, world, _WAYS_ON)
    elif _drops_prohibition(text, goal, world):
        _refuse(text, world, _KEEP_PROHIBITION)
    return text, goal


def _prohibitions_of(text: str, options: Options) -> tuple[str, Goal]:
    """As `_goal_for`, where rewards decide what to do. The goal has no stages."""
    world = options.world
    if options.goal is not None:
        return "", Goal(never=options.goal.never)
    try:
        return text, Goal(never=compile_mission(text or world.parts.goal, world).never)
    except InvalidInput:
        goal = Goal(never=default_goal(world, Ledger()).never)
        if _drops_prohibition(text, goal, world):
            _refuse(text, world, _KEEP_PROHIBITION)
        return text, goal


def _refuse(text: str, world: World, advice: str) -> None:
    """Raise the error that compiling the text gives, with advice. Blank text gives none."""
    try:
        compile_mission(text, world)
    except InvalidInput as error:
        raise InvalidInput(error.field, error.problem + advice) from None


@lru_cache(maxsize=4096)
def _drops_prohibition(text: str, goal: Goal, world: World) -> bool:
    """Whether pursuing `goal`, in place of a mission that does not compile, ignores a prohibition in it."""
    kept = [clause.subject for clause in goal.never]
    return any(
        not is_deadly(thing, world) and not any(_covers(each, thing) for each in kept)
        for thing in prohibited_things(text[:MAX_MISSION_LENGTH], world)
    )


def _covers(kept: Description, thing: Description) -> bool:
    """Whether the prohibition of `kept` covers `thing`. A missing colour matches any."""
    nouns = kept.noun == thing.noun or {kept.noun, thing.noun} == {Noun.TILE, Noun.FLOOR}
    return nouns and (None in (kept.colour, thing.colour) or kept.colour == thing.colour)


@lru_cache(maxsize=4096)
def _understood(text: str, world: World) -> Goal | None:
    """The mission's goal, or None if it is blank or does not compile."""
    try:
        goal = compile_mission(text, world)
    except InvalidInput:
        return None
    return goal if goal.stages else None


def default_goal(world: World, ledger: Ledger) -> Goal:
    """The goal of an episode with no mission that compiles. It has no stages if the world gives none."""
    if text := ledger.model.goal or world.parts.goal:
        try:
            # A learned goal may rest on learned rules, which the world does not have.
            return (parse_mission if ledger.model.goal else compile_mission)(text, world)
        except InvalidInput as error:
            raise InvalidInput("world.goal", error.problem) from None
    wins = any(isinstance(row, Rule) and row.ends == "won" for row in (*ledger.rules, *world.parts.rules))
    return _WIN if wins else Goal()


def with_goal(belief: Belief, context: Context) -> Belief:
    """The belief with the context's mission and goal. Another goal clears all progress on the old one."""
    if context.goal == belief.goal:
        return belief._replace(mission=context.mission, has_remark=context.has_remark)
    return belief._replace(
        chart=belief.chart._replace(handled=()),
        mission=context.mission,
        has_remark=False,
        goal=context.goal,
        progress=0,
        clause_progress=0,
        hand_handled=False,
        destroyed=0,
        plan=Plan(),
        done_count=0,
        watchdog=WatchdogState(),
    )
