"""Learns goals of the form "do this to all of them"."""

from fogplan_core.world import tables as t
from fogplan_core.world.rows import Rule
from fogplan_core.world.tiles import Tile
from fogplan_core.world.wording import plural
from fogplan_monitor.diagnosis import CHANGED_EFFECT, Diagnosis
from fogplan_monitor.learn.rows import without_rows

_VERBS = {t.ENTER: "step on", t.LIFT: "pick up", t.TOGGLE_IT: "toggle"}


def learn_all_of_them(diagnosis: Diagnosis, event: int, tile: int) -> bool:
    """Learn such a goal if an event has won now, although the same event did not win earlier in the episode.

    Returns whether it was learned.
    """
    belief, tiles = diagnosis.belief, diagnosis.compiled_world.legend.tiles
    kind = tiles[tile].kind
    earlier = {
        test.tile
        for test in belief.tests
        if test.event == event and test.step >= 0 and tiles[test.tile].kind == kind
    }
    left = {each for each in set(belief.chart.tiles.ravel().tolist()) - {tile} if tiles[each].kind == kind}
    of_one_colour = bool(left - earlier)
    if (
        event not in _VERBS
        or diagnosis.compiled_world.traits[tile] & t.ENDS
        or "near" in belief.world.parts.experiments
    ):
        return False
    if not (tile in earlier if of_one_colour else earlier and not (left and event == t.LIFT)):
        return False
    things = plural(str(Tile(kind, tiles[tile].colour * of_one_colour))).removesuffix(" tiles")
    goal = f"{_VERBS[event]} all the {things}"
    ledger = without_rows(diagnosis.ledger, lambda row: isinstance(row, Rule) and row.ends == "won")
    examples = tuple(each for each in ledger.model.examples if each.rule.ends != "won")
    diagnosis.ledger = ledger._replace(model=ledger.model._replace(goal=goal, examples=examples))
    diagnosis.diverge(CHANGED_EFFECT, diagnosis.cell, f"learned that the goal is to {goal}")
    return True
