"""Begins episodes, detects a reset that the caller did not announce, and takes on new missions."""

import numpy as np

from fogplan_core.belief import Belief
from fogplan_core.belief.context import Context
from fogplan_core.belief.evidence import is_noisy
from fogplan_core.belief.ledger import Divergence, DivergenceKind
from fogplan_core.belief.value import context_of
from fogplan_core.engine.compiled_context import CompiledContext
from fogplan_core.engine.slot import mover_traits
from fogplan_core.errors import InvalidInput
from fogplan_core.inputs import LAST
from fogplan_core.options import Options
from fogplan_core.ports import Verdict
from fogplan_core.world.actions import DONE, LEFT, NO_ACTION, RIGHT
from fogplan_core.world.tables import MAY_MOVE
from fogplan_core.world.tiles import STOCK, TILE_COUNT
from fogplan_planner.goals import current_context, first_context, with_goal
from fogplan_planner.phases import TRACK
from fogplan_planner.slot import PlannerBatch
from fogplan_planner.slow_path.call import StepCall
from fogplan_planner.slow_path.verdicts import apply_verdict
from fogplan_planner.tracking.resets import follows

_NEW_EPISODE = Divergence(DivergenceKind.POSE_SLIP, x=0, y=0, detail="a new episode has begun")


def admit(call: StepCall, batch: PlannerBatch, index: int, mission: str, options: Options) -> None:
    """Give a slot the caller's mission and options, before the step. An empty slot begins an episode."""
    if call.errors and index in call.errors:
        return
    try:
        if not batch.has_begun(index):
            _begin(batch, index, first_context(mission, options), options)
            return
        old = batch.compiled_contexts[index]
        if old.options is not options and old.options != options:
            batch.set_context(index, CompiledContext(old.context._replace(world=options.world), options))
        call.missions[index] = mission
        batch.slots[index].mission_changed = current_context(mission, options, old.context) is not old.context
    except InvalidInput as error:
        call.fail(batch, index, error)


def reset_or_continue(call: StepCall, batch: PlannerBatch, index: int) -> int:
    """Begin a new episode if the view belongs to one. Otherwise apply the verdict and any new goal."""
    slot, old, verdict = batch.slots[index], batch.belief(index), call.verdicts.pop(index, None)
    context, options = batch.compiled_contexts[index].context, batch.compiled_contexts[index].options
    mission = call.missions.get(index, old.mission)
    has_new_text = slot.mission_changed and current_context(mission, options, context).mission != old.mission
    if _is_new_episode(batch, index, old, verdict, has_new_text):
        announced = slot.step_state.ended or old.boundary
        call.decisions.add(index).divergences = () if announced else (_NEW_EPISODE,)
        _begin_at_view(batch, index, first_context(mission, options, context), options)
        slot.step_state.was_checked = False
        return TRACK
    belief = apply_verdict(call, batch, index, old, verdict) if verdict else old
    if slot.mission_changed or belief.ledger.rules != old.ledger.rules:
        belief = with_goal(belief, current_context(mission, options, context_of(belief)))
    if belief is not old:
        batch.put(index, belief)
    return TRACK


def _is_new_episode(
    batch: PlannerBatch, index: int, old: Belief, verdict: Verdict | None, has_new_text: bool
) -> bool:
    """Whether there is a sign that the episode has ended, and the view does not follow from the belief."""
    slot = batch.slots[index]
    step_state, sent = slot.step_state, slot.seen.sent
    as_predicted = step_state.was_checked and sent != NO_ACTION and not (verdict and verdict.divergences)
    if slot.seen.outcome in LAST or (as_predicted and not step_state.ended and not old.boundary):
        return False
    if step_state.ended and has_new_text:
        return True
    if not (step_state.ended or has_new_text or step_state.may_have_ended):
        return False
    # After an abstention, callers turn or wait. Once actions have slipped, any may have run.
    others = () if step_state.ended else range(DONE + 1) if is_noisy(old.ledger) else (DONE,)
    actions = (LEFT, RIGHT, DONE) if sent == NO_ACTION else (sent, *others)
    movers_expected = bool(mover_traits(slot.setting.task, old.episode_flags) & MAY_MOVE)
    return not follows(old, actions, batch.view(index), movers_expected)


def _begin(batch: PlannerBatch, index: int, context: Context, options: Options) -> None:
    """Begin an episode, with the last one's compiled context if that is the same."""
    old = batch.compiled_contexts[index]
    is_same = old and old.options is options and not old.context.shelved and old.context == context
    batch.begin(index, old if is_same else CompiledContext(context, options))


def _begin_at_view(batch: PlannerBatch, index: int, context: Context, options: Options) -> None:
    """Begin an episode whose first view was decoded with the last one's palette, and renumber its tiles."""
    view, names = batch.view(index), batch.compiled_contexts[index].compiled_world.legend.tiles
    own = {tile: names[tile] for tile in (*view.tiles.tobytes(), view.hand or 0) if tile >= STOCK}
    palette = tuple(dict.fromkeys((*context.palette, *own.values())))
    _begin(batch, index, context._replace(palette=palette), options)
    if own:
        numbers = np.arange(TILE_COUNT, dtype=np.uint8)
        numbers[list(own)] = [STOCK + palette.index(tile) for tile in own.values()]
        hand = view.hand and numbers.item(view.hand)
        batch.show(index, view._replace(tiles=numbers[view.tiles], hand=hand))
