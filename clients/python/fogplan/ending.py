"""The cause of an episode's ending, inferred from the agent's own beliefs before and after its last step."""

from collections.abc import Callable
from enum import StrEnum, auto
from typing import NamedTuple

from fogplan.expectation import primitive_of, rules_applied
from fogplan.last_step import LastStep, classify
from fogplan_core.belief import Belief
from fogplan_core.belief.value import compiled_world_of
from fogplan_core.planning import Decision
from fogplan_core.world.actions import (
    AHEAD_X,
    AHEAD_Y,
    COMPASS,
    DROP,
    FORWARD,
    PICKUP,
    PRIMITIVES,
    TOGGLE,
)
from fogplan_core.world.effects.base import amounts
from fogplan_core.world.hierarchical import vital_counter
from fogplan_core.world.rows import Rule
from fogplan_core.world.tables import DEADLY, DOORWAY, ENDS, LOSES, MOVES, TICK
from fogplan_core.world.tiles import NOTHING, UNSEEN


class Cause(StrEnum):
    WON = auto()
    DIED = auto()  # a tile, a moving entity or a rule killed the agent
    WRONG_PICKUP = auto()  # it picked up an object that the mission does not name
    UNREWARDED_GOAL = auto()  # it met its goal, and that was not a win
    LOST = auto()  # the episode terminated without a win in any other way
    OUT_OF_STEPS = auto()
    ABSTAINED = auto()  # the agent advised no action on the last step
    REFUSED = auto()  # the agent could not read an observation
    NO_VERDICT = auto()  # the episode terminated, and it cannot be told whether it was won
    UNFINISHED = auto()  # the caller stopped before the episode ended


class Ending(NamedTuple):
    cause: Cause
    summary: str  # the same for all episodes that ended alike, such as "killed by lava"
    detail: str = ""  # what is particular to this episode
    killer: str = ""  # with DIED: the name of a tile or an entity, or the text of a rule
    misprediction: str = ""  # if the world's description did not predict the ending, what it missed

    def __str__(self) -> str:
        """A single line for people."""
        if self.cause in (Cause.ABSTAINED, Cause.REFUSED):
            return f"{self.cause}: {self.detail}"
        return f"{self.summary} {self.detail}".strip()


UNFINISHED = Ending(Cause.UNFINISHED, "stopped before the end")
# Gives the beliefs before and after the last step; None if the expert has no belief, or refuses that step.
Beliefs = Callable[[], tuple[Belief, Belief] | None]


def refusal(error: Exception) -> Ending:
    return Ending(Cause.REFUSED, "observation refused", str(error))


def explain_ending(
    decision: Decision,
    action: int | None,
    won: bool | None,
    terminated: bool,
    truncated: bool,
    beliefs: Beliefs,
) -> Ending:
    """Why an episode ended after `decision`. `action` is the one that ran, or None for the advised one."""
    if won:
        return Ending(Cause.WON, "won")
    last_two = beliefs() if terminated else None
    ending = _explain_termination(*last_two, action, won) if last_two else None
    if decision.action is None and (ending is None or ending.cause == Cause.LOST):
        kind = f": {decision.abstention.name.lower().replace('_', ' ')}" if decision.abstention else ""
        return Ending(Cause.ABSTAINED, f"abstained{kind}", decision.reason)
    if terminated:
        return ending or (Ending(Cause.NO_VERDICT, "ended") if won is None else Ending(Cause.LOST, "lost"))
    return Ending(Cause.OUT_OF_STEPS, "out of steps") if truncated else UNFINISHED


def _explain_termination(before: Belief, after: Belief, action: int | None, won: bool | None) -> Ending:
    compiled_world, last = compiled_world_of(after), classify(before, after, action)
    name, primitive = compiled_world.legend.name, primitive_of(before, action)
    place, event = f"at {after.pose[:2]}", _event_in_words(before, after, primitive)
    if won is None:
        return Ending(Cause.NO_VERDICT, f"ended on {event}", place)
    if last == LastStep.WRONG_PICKUP:
        return Ending(Cause.WRONG_PICKUP, "picked up the wrong object", f"(the {name(after.hand)})")
    if last == LastStep.MET:
        return Ending(Cause.UNREWARDED_GOAL, "met its goal without winning", place)
    if last == LastStep.DIED:
        return _death(_predicted_killer(before, after, primitive), place)

    if rule := _fatal_tick_rule(after):
        return _death(_source_of_damage(before, after) or f"the rule: {rule}", place)
    departed = _departed_neighbours(before, after)
    suspects = [*departed, *_entities_beside(before, after)]
    if deadly := [tile for tile in suspects if compiled_world.traits[tile] & DEADLY]:
        return _death(name(deadly[0]), place)
    touched = _touched(before, after, primitive)
    if touched > NOTHING and not compiled_world.traits[touched] & (ENDS | DOORWAY):
        misprediction = f"{event} lost the episode, but the world does not mark it `deadly`"
        return _death(name(touched), place, "" if compiled_world.traits[touched] & DEADLY else misprediction)
    if departed and (primitive not in (PICKUP, DROP, TOGGLE) or compiled_world.traits[departed[0]] & MOVES):
        mover = name(departed[0])
        misprediction = f"the episode was lost next to the {mover}, but the world does not mark it `deadly`"
        return _death(mover, place, misprediction)
    misprediction = f"{event} lost the episode, which no rule predicts"
    return Ending(Cause.LOST, f"lost on {event}", place, misprediction=misprediction)


def _death(killer: str, place: str, misprediction: str = "") -> Ending:
    return Ending(Cause.DIED, f"killed by {killer}", place, killer, misprediction)


def _predicted_killer(before: Belief, after: Belief, primitive: int | None) -> str:
    """The tile or the rule by which the world's description says that the step is fatal."""
    for rule, tile in rules_applied(before, primitive) if primitive is not None else ():
        if rule.ends == "lost":
            is_about_a_tile = rule.tile != "anything" and tile > NOTHING
            return compiled_world_of(before).legend.name(tile) if is_about_a_tile else f"the rule: {rule}"
    return compiled_world_of(after).legend.name(after.chart.at(*after.pose[:2]))


def _fatal_tick_rule(after: Belief) -> Rule | None:
    """The first `tick` rule that loses, and whose tile, period and counters fit the last belief."""
    compiled_world, counters = compiled_world_of(after), (after.counter, *after.counter_values)
    for row in compiled_world.ground:
        is_due = row.event == TICK and after.step % row.period == 0
        holds = all(low <= counters[index] <= high for index, low, high in row.conditions)
        if is_due and holds and row.flags & LOSES and row.tile == after.chart.at(*after.pose[:2]):
            return compiled_world.rules[row.source]
    return None


def _source_of_damage(before: Belief, after: Belief) -> str:
    """In a hierarchical world, the attacker beside the agent, the need that ran out, or the missile."""
    compiled_world, (x, y, _) = compiled_world_of(after), after.pose
    if not compiled_world.tables.is_hierarchical:
        return ""
    legend, vital = compiled_world.legend, vital_counter(after.world.declared)
    near = [row.tile for row in (*after.creatures, *before.creatures) if abs(row.x - x) + abs(row.y - y) <= 1]
    sources = [legend.tiles[tile].kind for tile in near if legend.traits(tile).get("damage")]
    for rule in after.world.declared.rules:
        if rule.on == "tick" and dict(amounts(rule.adds)).get(vital or "", 0) < 0:
            lacking = (name for name, limit in amounts(rule.below) if after.counters.get(name, limit) < limit)
            sources += [f"lack of {name}" for name in lacking]
    sources += [str(legend.traits(row.tile).get("shoots", "")) for row in before.creatures]
    return next(filter(None, sources), "")


def _entities_beside(before: Belief, after: Belief) -> list[int]:
    """The tiles of the entities that may have been next to the agent's last cell, likeliest first."""
    x, y, _ = after.pose
    rows = (row for row in before.entities if abs(row.x - x) + abs(row.y - y) <= 1)
    return [row.tile for row in sorted(rows, key=lambda row: -row.probability)]


def _touched(before: Belief, after: Belief, primitive: int | None) -> int:
    """The tile that the agent entered or bumped into; NOTHING if it did neither."""
    if after.pose[:2] != before.pose[:2]:
        tiles = (belief.chart.at(*after.pose[:2]) for belief in (before, after))
        return next((tile for tile in tiles if tile > NOTHING), NOTHING)
    is_step = primitive is not None and (primitive == FORWARD or COMPASS <= primitive < PRIMITIVES)
    return before.chart.at(*after.pose.front) if is_step else NOTHING


def _departed_neighbours(before: Belief, after: Belief) -> list[int]:
    """The tiles that were next to the agent's last cell, and may have moved into it.

    Those are the ones that are now gone, and the ones that are known to move and are now out of view.
    """
    (x, y, _), chart, traits, found = after.pose, after.chart, compiled_world_of(after).traits, []
    for i, j in ((x + dx, y + dy) for dx, dy in zip(AHEAD_X, AHEAD_Y, strict=True)):
        was, now = before.chart.at(i, j), chart.at(i, j)
        was_lifted = was == after.hand != before.hand
        if was <= NOTHING or now == UNSEEN or (i, j) == before.pose[:2] or was_lifted:
            continue
        is_in_view = chart.seen_at[i - chart.left, j - chart.top] == after.step
        if now == NOTHING or (traits.get(was, 0) & MOVES and not is_in_view):
            found.append(was)
    return found


def _event_in_words(before: Belief, after: Belief, primitive: int | None) -> str:
    """The last step as a phrase, such as "entering the red floor"."""
    compiled_world = compiled_world_of(before)
    name = compiled_world_of(after).legend.name
    if (touched := _touched(before, after, primitive)) > NOTHING:
        return f"{'bumping into' if after.pose[:2] == before.pose[:2] else 'entering'} the {name(touched)}"
    if primitive is None:
        return "a step without an action"
    faced = before.chart.at(*before.pose.front)
    at = f" at the {name(faced)}" if PICKUP <= primitive < COMPASS and faced > NOTHING else ""
    return f"the action {compiled_world.actions[compiled_world.tables.numbers[primitive]]}{at}"
