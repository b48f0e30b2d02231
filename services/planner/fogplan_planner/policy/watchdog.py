"""The guarantee against loops. A plan is finite, so every loop passes through a replan.

Replans are counted from the last advance. One that starts where others did blames a transition, so that
the search takes another way, and too many of them end in an abstention.
"""

from fogplan_core.belief import Belief
from fogplan_core.belief.evidence import MOST_PATIENCE
from fogplan_core.belief.ledger import Trial
from fogplan_core.belief.slot import MOST_STANDS, Slot, Turn, Watch
from fogplan_core.goal.task import CLAUSE_BITS, DEEDS
from fogplan_core.kernel import count_ones, kernel
from fogplan_core.limits import MAX_RECORDS, MAX_STEP
from fogplan_core.world.actions import AHEAD_X, AHEAD_Y, DONE, FORWARD, NO_ACTION, PICKUP, RIGHT
from fogplan_core.world.grid import TILE
from fogplan_core.world.tiles import NOTHING

# Replans from one pose, with one thing in hand, among the last MOST_STANDS.
ANOTHER_WAY_AT, STALLED_AT = 4, 12
# Replans from anywhere. One more look at everything takes about one for each cell under heavy noise.
REPLANS_A_CELL, SPARE_REPLANS = 4, 64


@kernel
def forgive(watch: Watch) -> None:
    watch.replans = watch.stand_count = watch.suspect_x = watch.suspect_y = watch.stalled = 0
    watch.suspect_action = NO_ACTION


@kernel
def after_step(slot: Slot, was_advised: bool) -> None:
    """Note the step's interaction. What the caller does in place of the advice is no loop of ours."""
    watch, turn, action = slot.now.state.watch, slot.turn, slot.move.action
    if turn.overridden and (was_advised or FORWARD <= action < DONE):
        forgive(watch)
    elif PICKUP <= action < DONE:
        _suspect_front(watch, turn, action)


@kernel
def _suspect_front(watch: Watch, turn: Turn, action: int) -> None:
    watch.suspect_x = turn.from_x + AHEAD_X[turn.from_heading]
    watch.suspect_y = turn.from_y + AHEAD_Y[turn.from_heading]
    watch.suspect_action = action


@kernel
def count_replan(slot: Slot) -> bool:
    """Returns whether the agent is going round, so that the watch's suspect is to be blamed."""
    state, watch, turn = slot.now.state, slot.now.state.watch, slot.turn
    cells = slot.now.known + slot.setting.shelved_cells
    # Each thing counted, and each experiment made, is as good as a clause.
    clauses = (count_ones(state.progress & CLAUSE_BITS) << 20) + min(state.tested, 1 << 19)
    clauses += min(state.progress >> DEEDS, cells)  # more than that, and things have come back
    if cells > watch.cells or clauses > watch.clauses:
        watch.cells, watch.clauses = max(cells, watch.cells), max(clauses, watch.clauses)
        forgive(watch)
        return False
    if watch.stalled:
        return False
    watch.replans = min(watch.replans + 1, MAX_STEP)
    # The ledger bounds its own retries, and among moving things waiting is no fault.
    visits = 0 if turn.retrying or slot.setting.world.has_movers else _stand(slot)
    watch.stalled = visits >= STALLED_AT or watch.replans >= REPLANS_A_CELL * watch.cells + SPARE_REPLANS
    if watch.stalled or visits < ANOTHER_WAY_AT or turn.reframed:
        return False
    if turn.astray and slot.seen.sent == FORWARD:
        _suspect_front(watch, turn, FORWARD)
    elif turn.astray and 0 <= slot.seen.sent <= RIGHT:
        watch.suspect_x, watch.suspect_y, watch.suspect_action = turn.from_x, turn.from_y, slot.seen.sent
    return watch.suspect_action != NO_ACTION


@kernel
def _stand(slot: Slot) -> int:
    state, watch, stands, visits = slot.now.state, slot.now.state.watch, slot.now.stands, 1
    stand = (state.x & 0xFF) << 18 | (state.y & 0xFF) << 10 | state.heading << 8 | state.hand & TILE
    full = 1 if watch.stand_count == MOST_STANDS else 0
    for index in range(watch.stand_count - full):
        stands[index] = stands[index + full]
        visits += stands[index] == stand
    watch.stand_count += 1 - full
    stands[watch.stand_count - 1], slot.lists_differ = stand, True
    return visits


def with_suspect_blamed(belief: Belief) -> Belief:
    assert belief.headway.suspect
    ledger, key = belief.ledger, (*belief.headway.suspect, NOTHING)
    old = next((trial for trial in ledger.trials if trial[:4] == key), Trial(*key, 0, 0))
    others = (trial for trial in ledger.trials if trial != old)
    trials = (*others, old._replace(failures=min(old.failures + MOST_PATIENCE, MAX_STEP)))[-MAX_RECORDS:]
    return belief._replace(ledger=ledger._replace(trials=trials))
