"""Attributes a change that happened out of view to the likeliest event since its cell was last seen."""

from fogplan_core.belief.evidence import is_noisy
from fogplan_core.belief.parts import TriedEvent
from fogplan_core.tuning import TUNING
from fogplan_core.world import tables as t
from fogplan_core.world.tiles import NOTHING
from fogplan_monitor.diagnosis import Cell, Diagnosis
from fogplan_monitor.learn.revision import condition, learn_from_example, rule_out_direct_toggle, text_of

# The likelier causes come first.
_CAUSES = (t.TOGGLE_IT, t.ENTER, t.BUMP, t.DROP_ON, t.LIFT)


def explain_late_changes(diagnosis: Diagnosis, visible: dict[Cell, int]) -> None:
    """Learn a cause for each visible cell that differs from the map."""
    belief, explained = diagnosis.belief, set[tuple[int, int]]()
    if belief.tests:
        for cell, now in visible.items():
            was, seen_at, traits = (
                belief.chart.at(*cell),
                diagnosis.seen_at(cell),
                diagnosis.compiled_world.traits,
            )
            if (
                was == now
                or cell in diagnosis.expected.edits
                or (was, now) in explained
                or (traits[was] | traits[now]) & diagnosis.movers
            ):
                continue
            explained.add((was, now))
            if not _explain_locally(diagnosis, was, now, seen_at) and seen_at < belief.step:
                _attribute_remote_change(
                    diagnosis, [test for test in belief.tests if test.step > seen_at], was, now
                )


def _explain_locally(diagnosis: Diagnosis, was: int, now: int, seen_at: int) -> bool:
    """Explain a change by the agent having entered that cell or passed next to it, if it did.

    It cannot see the tile that it stands on, nor the one behind it. Returns whether it was explained.
    """
    compiled_world = diagnosis.compiled_world
    for test in (test for test in diagnosis.belief.tests if test.step >= 0):
        if any(row.tile == was == test.tile and row.flags & t.JUMPS for row in compiled_world.ground):
            return True  # the ground that a jump was only taken to have landed on
        # The agent may have stood there for some steps, and seen nothing of it.
        underfoot = test.step == seen_at or (
            NOTHING in (was, now) and (test.step > seen_at or was == test.tile)
        )
        if test.event == t.ENTER and test.tile in (was, now) and underfoot:
            _amend(diagnosis, test, {"becomes": text_of(compiled_world, now)})
            return True
        untold = test.step >= seen_at and not compiled_world.traits[was] >> t.NEAR & 1
        if test.event == t.NEAR and test.tile == was and untold:
            side = (test.sides & -test.sides).bit_length() - 1
            near = condition(compiled_world, t.NEAR, was, NOTHING, side)
            learn_from_example(diagnosis, near._replace(becomes=text_of(compiled_world, now)))
            return True
    return False


def _amend(diagnosis: Diagnosis, test: TriedEvent, effects: dict[str, str]) -> None:
    """Record an earlier event again, with an effect that was not seen at the time."""
    rule = condition(diagnosis.compiled_world, test.event, test.tile, test.other, 0)
    known = [each.rule for each in diagnosis.ledger.model.examples if each.rule[:2] == rule[:2]]
    same = [each for each in known if each.holding == rule.holding] or known
    rule = (
        same[-1]._replace(holding=same[-1].holding if test.event == t.ENTER else rule.holding)
        if same
        else rule
    )
    if "every" in effects and (rule.lands_on or rule.offset):
        return  # after a jump, the pose is likelier to be wrong
    model = diagnosis.ledger.model
    # What was seen of it earlier was incomplete, and must not count against the whole.
    examples = tuple(
        each
        for each in model.examples
        if each.rule[:2] != rule[:2] or each.rule.every or not effects.get("becomes")
    )
    diagnosis.ledger = diagnosis.ledger._replace(model=model._replace(examples=examples))
    # A toggle or a bump that was dropped looks like one that had no remote effect.
    unsure = effects.get("turns_into") == "" and test.event != t.ENTER and is_noisy(diagnosis.ledger)
    learn_from_example(diagnosis, rule._replace(**effects), doubts=TUNING.remote_effect_retries * unsure)  # type: ignore[arg-type]


def _attribute_remote_change(diagnosis: Diagnosis, since: list[TriedEvent], was: int, now: int) -> None:
    """Learn that the likeliest of the events `since` turns every tile `was` into `now`."""
    compiled_world, tiles = diagnosis.compiled_world, diagnosis.compiled_world.legend.tiles
    for test in since:
        # The map shows what a rule foretold, and that has not happened.
        if any(
            (row.event, row.tile) == (test.event, test.tile) and (now, was) in row.relaxed.changes
            for row in compiled_world.ground
        ):
            return _amend(diagnosis, test, {"every": text_of(compiled_world, now), "turns_into": ""})
    target = text_of(compiled_world, was)
    cleared = {
        each.rule[:2]
        for each in diagnosis.ledger.model.examples
        if each.rule.every == target and not each.rule.turns_into
    }
    suspects = [
        test
        for test in since
        if test.event in _CAUSES
        and condition(compiled_world, test.event, test.tile, test.other, 0)[:2] not in cleared
    ]
    if suspects and was != NOTHING and not compiled_world.traits[was] & t.PORTABLE:
        test = min(
            suspects,
            key=lambda test: (
                bool(compiled_world.traits[test.tile] & t.PORTABLE),
                bool(compiled_world.traits[test.tile] & t.WALKABLE) and test.event != t.ENTER,
                not compiled_world.traits[test.tile] & t.USEFUL,
                tiles[test.tile].colour != tiles[was].colour,
                _CAUSES.index(test.event),
                -test.step,
            ),
        )
        _amend(diagnosis, test, {"every": target, "turns_into": text_of(compiled_world, now)})
        rule_out_direct_toggle(diagnosis, target)
    return None
