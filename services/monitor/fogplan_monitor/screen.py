"""The monitor's fast path: passes each step that went as predicted and teaches nothing."""

from fogplan_core.belief.records import BlindRunRecord
from fogplan_core.belief.sim_state import begin_transition_from_belief
from fogplan_core.belief.view_fit import ViewFit, measure_fit
from fogplan_core.engine.phases import CHECKED, DIAGNOSE, SCREEN
from fogplan_core.engine.slot import PortSlot, PortSlots
from fogplan_core.inputs import LOST, MAYBE_ENDED, WON
from fogplan_core.kernel import entry, kernel
from fogplan_core.kernel_ops import assign
from fogplan_core.limits import MAX_STEP
from fogplan_core.record import Bytes, Record
from fogplan_core.world.actions import FORWARD, NO_ACTION
from fogplan_core.world.apply import apply
from fogplan_core.world.grid import TILE, front_of, index_of, place_of, traits_of
from fogplan_core.world.tables import ANY, DEADLY, LOSES, REVEALS, WINS
from fogplan_core.world.transition import INTO_FOG, Transition, undo

_MAX_COUNTED = 1 << 15


class Scratch(Record):
    fit: ViewFit
    transition: Transition


@entry
def screen(scratch: Scratch, slots: PortSlots, phases: Bytes) -> int:
    """Check each slot that waits for the monitor. Returns how many need a diagnosis."""
    unusual = 0
    for index in range(len(slots)):
        if phases[index] == SCREEN:
            phases[index] = CHECKED if _is_ordinary(scratch, slots[index]) else DIAGNOSE
            unusual += phases[index] == DIAGNOSE
    return unusual


@kernel
def _is_ordinary(scratch: Scratch, slot: PortSlot) -> bool:
    """Whether the view is as predicted, and the ledger has nothing to count. It fills in the slot's move."""
    memory, state, seen, setting, move = slot.now, slot.now.state, slot.seen, slot.setting, slot.move
    transition, fit, grid = scratch.transition, scratch.fit, slot.now.grid
    if (
        seen.sent == NO_ACTION
        or setting.always_diagnose
        or seen.outcome in (WON, LOST)
        or (seen.outcome == MAYBE_ENDED and setting.world.has_undescribed_tiles | setting.experiment)
        or (seen.unadvised and setting.experiment)
    ):
        return False
    begin_transition_from_belief(memory, transition)
    on_deadly_ground = traits_of(setting.world, transition.entered) & DEADLY
    apply(setting.world, grid, transition, seen.sent)
    move.x, move.y = place_of(grid, transition.after.pose >> 2)
    move.heading, move.action = transition.after.pose & 3, seen.sent
    _measure_at(fit, slot, move.x, move.y, move.heading, transition.flags & REVEALS != 0)
    undo(grid, transition)
    if (
        transition.flags & (WINS | LOSES | INTO_FOG)
        or _is_tentative(slot, transition)
        or on_deadly_ground
        or _has_failed_here(slot, transition)
    ):
        return False
    if seen.direction not in (ANY, move.heading) or seen.hand not in (ANY, transition.after.hand & TILE):
        return False
    if (
        transition.flags & REVEALS
        and slot.tiles[seen.column * seen.height + seen.row - 1] == transition.faced & TILE
    ):
        return False
    settling = setting.world.has_movers and (
        setting.unsettled_movers if fit.movers_in_plain_sight else fit.movers + fit.movers_at_rest > 0
    )
    if (
        fit.structure_mismatches
        or fit.object_mismatches
        or fit.unexpected_movers
        or fit.repainted
        or (settling and setting.has_learned)
    ):
        return False
    assign(move.blind_run, state.blind_run)
    if seen.sent == FORWARD and transition.after.pose != transition.before.pose:
        _measure_at(fit, slot, state.x, state.y, state.heading, False)
        if fit.unchanged:
            extend_run(move.blind_run, state.x, state.y, move.x, move.y, state.heading, state.step + 1)
    return True


@kernel
def _measure_at(fit: ViewFit, slot: PortSlot, x: int, y: int, heading: int, skip_front: bool) -> None:
    fit.x, fit.y, fit.heading, fit.skip_front = x, y, heading, skip_front
    fit.last_step, fit.seen_before = slot.now.state.step, MAX_STEP + 1
    measure_fit(fit, slot.setting.world, slot.now.grid, slot.seen, slot.tiles)


@kernel
def _is_tentative(slot: PortSlot, transition: Transition) -> bool:
    """Whether a learned rule fired whose evidence is still being counted."""
    tentative, found = slot.setting.tentative, False
    for index in range(transition.rule_count):
        source = slot.setting.world.rules[transition.rules[index]].source
        found |= 0 <= source < len(tentative) and tentative[source] != 0
    return found


@kernel
def _has_failed_here(slot: PortSlot, transition: Transition) -> bool:
    """Whether the ledger must count this step: the action has failed here before, or doors take several
    toggles.
    """
    trials, grid, failed = slot.setting.trials, slot.now.grid, False
    for index in range(len(trials)):
        at = index_of(grid, trials[index].x, trials[index].y)
        failed |= trials[index].action == transition.action and at == front_of(
            transition.before.pose, grid.height
        )
        if trials[index].action == FORWARD:
            for edit in range(transition.edit_count):
                failed |= transition.edits[edit].at == at
    return failed or (slot.setting.doors_need_several_toggles and transition.edit_count > 0)


@kernel
def extend_run(run: BlindRunRecord, x: int, y: int, to_x: int, to_y: int, heading: int, step: int) -> None:
    """Count a step that left the view unchanged."""
    length = abs(to_x - x) + abs(to_y - y)
    if not run.length or run.x != x or run.y != y:
        run.length, run.first_step, run.unchecked = 0, step, 0
    run.length = min(length + run.length * (run.heading == heading), _MAX_COUNTED)
    run.x, run.y, run.heading, run.unchecked = to_x, to_y, heading, min(length + run.unchecked, _MAX_COUNTED)
