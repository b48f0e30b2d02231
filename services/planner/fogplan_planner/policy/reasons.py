"""Puts a decision's reason and intent into words."""

import re

from fogplan_core.belief import Purpose
from fogplan_core.belief.parts import PROBABILITY_SCALE
from fogplan_core.engine.compiled_context import CompiledContext
from fogplan_core.goal import Verb
from fogplan_core.goal.compiling import tiles_fitting
from fogplan_core.goal.purpose import FOR_THE_GOAL
from fogplan_core.goal.verbs import MEANINGS
from fogplan_core.goal.wording import due_in_words, partner_in_words
from fogplan_core.planning import Abstention, Deed, Intent
from fogplan_core.world.actions import COMPASS, FORWARD, OWN
from fogplan_core.world.compiling import PERMITS
from fogplan_core.world.tables import DROP_ON, LOCK, WALKABLE
from fogplan_core.world.tiles import UNSEEN
from fogplan_planner.hierarchy.wording import motives_in_words
from fogplan_planner.results import InteractionRecord, Result

_AIMS = {
    Purpose.REACH: ("reach the {thing}", " at {cell}"),
    Purpose.FACE: ("go to the {thing}", " at {cell}"),
    Purpose.HOLD: ("pick up the {thing}", " at {cell}"),
    Purpose.OPEN: ("open the {thing}", " at {cell}"),
    Purpose.CLOSE: ("close the {thing}", " at {cell}"),
    Purpose.USE: ("use the {thing}", " at {cell}"),
    Purpose.COLLECT: ("collect the reward of the {thing}", " at {cell}"),
    Purpose.PLACE: ("put the {thing} down", " at {cell}"),
    Purpose.EXPLORE: ("explore", " from {cell}"),
    Purpose.OPEN_TO_LOOK: ("open the {thing}", " at {cell}", " to see what it hides"),
    Purpose.TRY_KEY: ("try another key on the {thing}", " at {cell}"),
    Purpose.EXPERIMENT: ("experiment with the {thing}", " at {cell}"),
    Purpose.LOOK_AGAIN: ("look again", " from {cell}"),
    Purpose.WAIT: ("wait for what is in the way to move",),
    Purpose.CONFIRM: ("say done",),
}
_INTERACTIONS = {
    "pickup": "pick up the {thing}",
    "drop": "put the {thing} down",
    "toggle": "toggle the {thing}",
    "forward": "step at the {thing}",
}
_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_SEARCHING = Purpose.EXPLORE, Purpose.OPEN_TO_LOOK, Purpose.LOOK_AGAIN, Purpose.EXPERIMENT
_OPENED = ("door", "box")
_MAX_RULES_SHOWN = 3
_REMARK = " (the new text is a remark, not a mission, so the goal is unchanged)"
DONE_OPTION = "if this is a BabyAI level under BABYAI_DONE_ACTIONS, pass done_actions=True"
# The language of minigrid.envs.babyai.core.verifier.
_BABYAI_THING = (
    "(a|the) ((red|green|blue|purple|yellow|grey) )?(key|ball|box|door|object)"
    "( in front of you| behind you| on your (left|right))?"
)
_BABYAI_CLAUSE = f"(go to|pick up|open|put {_BABYAI_THING} next to) {_BABYAI_THING}"
_BABYAI_SEQUENCE = re.compile(f"{_BABYAI_CLAUSE}((, then| after you| and) {_BABYAI_CLAUSE})+")


def reason_for(compiled_context: CompiledContext, result: Result, given: str) -> str:
    """A decision's `reason`. `given` is the reason for an abstention, if one has been worded."""
    reason, rules = given or _core_reason(compiled_context, result), compiled_context.context.ledger.rules
    if result.risked and not result.abstention:
        names = (
            risk.name
            for risk in compiled_context.goal.risks
            if PERMITS.get(risk.withholds, 0) & result.risked
        )
        reason += f" (nothing safer is left: {', '.join(names)})"
    if result.risk and not result.abstention:
        reason += f" (risk of losing: {100 * result.risk / PROBABILITY_SCALE:.3g}%)"
    if compiled_context.context.has_remark:
        reason += _REMARK
    if rules:
        more = f"; and {len(rules) - _MAX_RULES_SHOWN} more" * (len(rules) > _MAX_RULES_SHOWN)
        reason += f" (learned: {'; '.join(map(str, rules[-_MAX_RULES_SHOWN:]))}{more})"
    return (
        f"{reason}; {DONE_OPTION}" if result.may_await_done and _may_be_babyai(compiled_context) else reason
    )


def _may_be_babyai(compiled_context: CompiledContext) -> bool:
    """Whether the mission is a BabyAI instruction of several clauses, which one closing `done` cannot win."""
    context = compiled_context.context
    is_stock = not context.palette and not context.world.declared.rules
    return is_stock and _BABYAI_SEQUENCE.fullmatch(context.mission) is not None


def _core_reason(compiled_context: CompiledContext, result: Result) -> str:
    """The reason without its notes on risks and learned rules."""
    name = compiled_context.compiled_world.legend.name
    if result.abstention == Abstention.GUARD_REFUSED:
        steps = result.refused == FORWARD or COMPASS <= result.refused < OWN
        deed = (
            "a step into" if steps else f"a {compiled_context.compiled_world.action_name(result.refused)} at"
        )
        return f"the guard refused {deed} {name(result.refused_for)}"
    if result.abstention == Abstention.NO_GOAL:
        return (
            "no goal: the episode is over"
            if compiled_context.goal.goal.stages or compiled_context.options.experiment
            else "no goal: the mission is empty"
        )
    if result.abstention:
        return "the goal is met" if compiled_context.goal.goal.stages else "no reward is left within reach"
    if compiled_context.compiled_world.tables.is_hierarchical:
        return motives_in_words(compiled_context.compiled_world, result)
    return "".join(_subgoal_phrases(compiled_context, result)).format(
        thing=name(result.tile), cell=(result.x, result.y)
    )


def _subgoal_phrases(compiled_context: CompiledContext, result: Result) -> tuple[str, ...]:
    """Templates for what the subgoal is, where, and what for. Only doors and boxes are said to be opened."""
    aim, compiled_world = (
        _AIMS.get(Purpose(result.purpose), ("follow the plan",)),
        compiled_context.compiled_world,
    )
    if result.purpose == Purpose.WAIT and compiled_world.tables.dynamics.maximises_return:
        return ("wait, since no reward is within reach",)
    if result.purpose in FOR_THE_GOAL and result.purpose != Purpose.CONFIRM and result.tile == UNSEEN:
        return ("work towards a reward",) if result.purpose == Purpose.COLLECT else ("work towards the goal",)
    if result.purpose != Purpose.OPEN_TO_LOOK or compiled_world.legend.tiles[result.tile].kind in _OPENED:
        return aim
    last = result.interactions[max(result.interaction_count - 1, 0)]
    is_last = result.interaction_count and last.steps == result.length - 1
    return (
        _verb(compiled_context, last) if is_last else "act on the {thing}",
        aim[1],
        " to see what is hidden",
    )


def intent_of(compiled_context: CompiledContext, result: Result, given: str) -> Intent:
    """A decision's `intent`: its next interactions, and a sentence that says what each is for."""
    if result.abstention:
        return Intent((), given or _core_reason(compiled_context, result))
    rows, name = (
        [result.interactions[index] for index in range(result.interaction_count)],
        compiled_context.compiled_world.legend.name,
    )
    deeds = tuple(
        Deed(compiled_context.compiled_world.action_name(row.action), name(row.tile), row.x, row.y, row.steps)
        for row in rows
    )
    if compiled_context.compiled_world.tables.is_hierarchical:
        return Intent(deeds, _core_reason(compiled_context, result))
    aim, motive = _aim_and_motive(compiled_context, result)
    # The plan's last action is its subgoal, so that is said once.
    links = [
        _verb(compiled_context, row).format(thing=name(row.tile))
        for row in rows
        if row.steps < result.length - 1
    ]
    first, *purposes = (*links, aim)
    where = (
        ""
        if result.purpose in (Purpose.WAIT, Purpose.CONFIRM)
        else f", {_bearing(result.forward, result.right)}"
    )
    return Intent(deeds, first + where + "".join(f", to {purpose}" for purpose in purposes) + motive)


def _aim_and_motive(compiled_context: CompiledContext, result: Result) -> tuple[str, str]:
    """The subgoal in words, and an ending for the sentence that says how it serves the goal."""
    compiled_world, goal = compiled_context.compiled_world, compiled_context.goal.goal
    thing = compiled_world.legend.name(result.tile)
    aim = "".join(_subgoal_phrases(compiled_context, result)[::2]).format(thing=thing)
    if result.purpose in _SEARCHING and result.due:
        return aim, f", to find a way to {due_in_words(goal, result.due)}"
    served = [
        clause
        for index, clause in enumerate(goal.clauses)
        if result.due >> index & 1
        and MEANINGS[clause.verb].purpose == result.purpose
        and result.tile in tiles_fitting(compiled_world, clause.subject)
    ]
    if served and served[0].verb == Verb.MATCH:
        kind = compiled_world.legend.tiles[result.tile].kind
        return aim, f", because it matches the cue, the {kind} in the room"
    if places := [partner_in_words(clause) for clause in served if clause.verb == Verb.PLACE]:
        return f"put the {thing}" + " or".join(dict.fromkeys(places)), ""
    is_a_means = result.due and not served and result.purpose not in (Purpose.WAIT, Purpose.CONFIRM)
    return aim, f", to {due_in_words(goal, result.due)}" if is_a_means else ""


def _verb(compiled_context: CompiledContext, row: InteractionRecord) -> str:
    """A template for one interaction."""
    action, traits = (
        compiled_context.compiled_world.action_name(row.action),
        compiled_context.compiled_world.traits[row.tile],
    )
    if action == "toggle" and compiled_context.compiled_world.legend.tiles[row.tile].kind in _OPENED:
        return ("unlock" if traits & LOCK else "close" if traits & WALKABLE else "open") + " the {thing}"
    return (
        "drop what is in hand on the {thing}"
        if action == "drop" and traits >> DROP_ON & 1
        else _INTERACTIONS.get(action, _escaped(action) + " at the {thing}")
    )


def _escaped(text: str) -> str:
    """The text as a template that formats to itself."""
    return text.replace("{", "{{").replace("}", "}}")


def _steps(count: int) -> str:
    return f"{_NUMBERS[count] if count < len(_NUMBERS) else count} step{'s' * (count > 1)}"


def _bearing(forward: int, right: int) -> str:
    ways = (
        (forward, "ahead" if forward > 0 else "back"),
        (right, "to the right" if right > 0 else "to the left"),
    )
    parts = [f"{_steps(abs(steps))} {way}" for steps, way in ways if steps]
    return " and ".join(parts) or "from here"
