"""The rare work of a step, which Python does on the few slots that ask for it."""

from concurrent.futures import Future, wait
from typing import TYPE_CHECKING

import numpy as np

from fogplan_core.belief import Belief, Plan, Purpose, Subgoal, WatchdogState
from fogplan_core.belief import slot as phases
from fogplan_core.belief.batch import Batch
from fogplan_core.belief.compiled_context import CompiledContext
from fogplan_core.belief.episode_flags import LOOKED_AGAIN
from fogplan_core.belief.evidence import is_noisy
from fogplan_core.belief.ledger import Divergence, DivergenceKind
from fogplan_core.belief.packing import Context, blind_run_record, context_of
from fogplan_core.belief.slot import MoveRecord, mover_traits
from fogplan_core.deadline import NO_DEADLINE, Deadline
from fogplan_core.errors import InvalidInput
from fogplan_core.inputs import INPUT, Input
from fogplan_core.options import Options
from fogplan_core.planning import Ranked, ReplanCause
from fogplan_core.ports import Verdict, candidates_of, scores_of
from fogplan_core.world.actions import DONE, LEFT, NO_ACTION, RIGHT
from fogplan_core.world.tables import MAY_MOVE
from fogplan_core.world.tiles import STOCK, TILE_COUNT
from fogplan_planner.decisions import Decisions
from fogplan_planner.goals import current_context, first_context
from fogplan_planner.policy.abstention import giving_up
from fogplan_planner.policy.goal_relaxation import relaxed_goal
from fogplan_planner.policy.localisation import with_full_turn
from fogplan_planner.policy.watchdog import with_suspect_blamed
from fogplan_planner.results import INLINE_PLAN
from fogplan_planner.tracking import errors as input_errors
from fogplan_planner.tracking import resets
from fogplan_planner.tracking.map_corrections import corrected, with_map_reset

if TYPE_CHECKING:
    from fogplan_planner.planner import Planner

SLOW_PATH = sum(1 << phase for phase in range(phases.BAD_INPUT, phases.ATTACH + 1))
_NEW_EPISODE = Divergence(DivergenceKind.POSE_SLIP, 0, 0, "a new episode has begun")
_MISFIRES = (DivergenceKind.POSE_SLIP, DivergenceKind.CHANGED_EFFECT)
# Noise may have spoiled an experiment, so all are made again, this often at most.
_MOST_ROUNDS = 3
_FEW_TESTS = 8


class Step:
    """One call of the planner."""

    __slots__ = (
        "_batch",
        "_errors",
        "_planner",
        "_texts",
        "_verdicts",
        "deadline",
        "decisions",
        "images",
        "inputs",
        "running",
        "stop",
    )

    def __init__(
        self,
        planner: "Planner",
        batch: Batch,
        inputs: bytes,
        images: bytes,
        deadline: Deadline,
        errors: dict[int, InvalidInput] | None,
    ) -> None:
        self._planner, self._batch, self._errors = planner, batch, errors
        self.inputs, self.images, self.deadline = inputs, images, deadline
        self.stop = bytearray(1) if deadline is NO_DEADLINE else deadline.stop
        self.decisions = Decisions(batch.size, batch.begin_step())
        self.running: list[Future[None]] = []
        self._texts: dict[int, str] = {}
        self._verdicts: dict[int, Verdict] = {}
        for index in errors or ():
            batch.enter(index, phases.FINISHED)

    def abandon(self) -> None:
        """Stop the other threads, and wait until they have let go of the batch."""
        self.stop[0] = bool(self.running)
        wait([future for future in self.running if not future.cancel()])

    def admit(self, index: int, text: str, options: Options) -> None:
        batch = self._batch
        if self._errors and index in self._errors:
            return
        try:
            if not batch.has_begun(index):
                self._begin(batch, index, first_context(text, options), options)
                return
            compiled_context = batch.compiled_contexts[index]
            if compiled_context.options is not options and compiled_context.options != options:
                batch.set_context(
                    index, CompiledContext(compiled_context.context._replace(world=options.world), options)
                )
            self._texts[index] = text
            batch.slots[index].mission_changed = (
                current_context(text, options, compiled_context.context) is not compiled_context.context
            )
        except InvalidInput as error:
            self._fail(batch, index, error)

    def _begin(self, batch: Batch, index: int, context: Context, options: Options) -> None:
        old = batch.compiled_contexts[index]
        batch.begin(
            index,
            old
            if old and old.options is options and not old.context.shelved and old.context == context
            else CompiledContext(context, options),
        )

    def _begin_at_view(self, batch: Batch, index: int, context: Context, options: Options) -> None:
        """The view was read by the last episode's palette, so its tiles are numbered anew."""
        view, names = batch.view(index), batch.compiled_contexts[index].compiled_world.legend.tiles
        own = {tile: names[tile] for tile in (*view.tiles.tobytes(), view.hand or 0) if tile >= STOCK}
        palette = tuple(dict.fromkeys((*context.palette, *own.values())))
        self._begin(batch, index, context._replace(palette=palette), options)
        if own:
            numbers = np.arange(TILE_COUNT, dtype=np.uint8)
            numbers[list(own)] = [STOCK + palette.index(tile) for tile in own.values()]
            hand = view.hand and numbers.item(view.hand)
            batch.show(index, view._replace(tiles=numbers[view.tiles], hand=hand))

    def _fail(self, batch: Batch, index: int, error: InvalidInput) -> None:
        if self._errors is None:
            slot = f" (in slot {index})" if len(batch.slots) > 1 else ""
            raise InvalidInput(error.field, error.problem + slot) from None
        self._errors[index] = error
        batch.enter(index, phases.FINISHED)

    def take(self, batch: Batch, verdicts: dict[int, Verdict]) -> None:
        self._verdicts |= verdicts
        for index in verdicts:
            batch.slots[index].step_state.has_verdict = True
            batch.enter(index, phases.DETECT_RESET)

    def run_slow_path(self, batch: Batch, waiting: int) -> None:
        for phase, work in _WORK.items():
            for index in batch.waiting(phase) if waiting >> phase & 1 else ():
                try:
                    batch.enter(index, work(self, batch, index))
                except InvalidInput as error:
                    self._fail(batch, index, error)

    def _image(self, index: int) -> tuple[Input, np.ndarray[tuple[int, ...], np.dtype[np.uint8]]]:
        given = Input.from_buffer_copy(self.inputs, index * INPUT.size)
        return given, np.ndarray(
            (given.width, given.height, given.channels), np.uint8, self.images, given.offset
        )

    def _refuse(self, batch: Batch, index: int) -> int:
        raise input_errors.error_for(
            batch.slots[index].step_state, batch.compiled_contexts[index].compiled_world, *self._image(index)
        )

    def _extend_palette(self, batch: Batch, index: int) -> int:
        compiled_context = batch.compiled_contexts[index]
        palette = compiled_context.context.palette + input_errors.new_tiles(
            compiled_context.compiled_world, self._image(index)[1]
        )
        batch.set_context(
            index,
            CompiledContext(compiled_context.context._replace(palette=palette), compiled_context.options),
        )
        return phases.READ

    def _make_room(self, batch: Batch, index: int) -> int:
        step_state = batch.slots[index].step_state
        batch.grow(index, step_state.detail)
        return step_state.resume_at

    def _detect_reset(self, batch: Batch, index: int) -> int:
        """Begin a new episode if one has begun. If not, take on any new goal, and the monitor's verdict."""
        slot, compiled_context, verdict = (
            batch.slots[index],
            batch.compiled_contexts[index],
            self._verdicts.pop(index, None),
        )
        old, step_state, options = batch.belief(index), slot.step_state, compiled_context.options
        text = self._texts.get(index, old.mission)
        context = (
            current_context(text, options, compiled_context.context)
            if slot.mission_changed
            else compiled_context.context
        )
        if self._is_new_episode(batch, index, old, verdict, context.mission != old.mission):
            self.decisions.add(index).divergences = (
                () if step_state.ended or old.boundary else (_NEW_EPISODE,)
            )
            self._begin_at_view(batch, index, first_context(text, options, compiled_context.context), options)
            step_state.monitored = False
            return phases.TRACK
        belief = self._judged(batch, index, old, verdict) if verdict else old
        if slot.mission_changed or belief.ledger.rules != old.ledger.rules:
            belief = _with_goal(belief, current_context(text, options, context_of(belief)))
        if belief is not old:
            batch.put(index, belief)
        return phases.TRACK

    def _is_new_episode(
        self, batch: Batch, index: int, old: Belief, verdict: Verdict | None, mission_changed: bool
    ) -> bool:
        """The last action should have ended the episode, and the view does not follow from it."""
        slot = batch.slots[index]
        step_state, sent = slot.step_state, slot.seen.sent
        as_predicted = step_state.monitored and sent != NO_ACTION and not (verdict and verdict.divergences)
        if slot.seen.outcome in phases.LAST or (as_predicted and not step_state.ended and not old.boundary):
            return False
        if step_state.ended and mission_changed:
            return True
        # After an abstention, callers turn or wait. Once actions have slipped, any may have run.
        others = () if step_state.ended else range(DONE + 1) if is_noisy(old.ledger) else (DONE,)
        actions = (LEFT, RIGHT, DONE) if sent == NO_ACTION else (sent, *others)
        movers_expected = bool(mover_traits(slot.setting.task, old.episode_flags) & MAY_MOVE)
        return bool(step_state.ended or mission_changed or step_state.detail) and not resets.follows(
            old, actions, batch.view(index), movers_expected
        )

    def _judged(self, batch: Batch, index: int, old: Belief, verdict: Verdict) -> Belief:
        slot, (belief, pose, action) = batch.slots[index], corrected(old, verdict, batch.view(index))
        slot.move, step_state = (
            MoveRecord(**pose._asdict(), action=action, blind_run=blind_run_record(belief.ledger.blind_run)),
            slot.step_state,
        )
        if verdict.divergences:
            self.decisions.add(index).divergences, step_state.diverged = verdict.divergences, True
        step_state.action_misfired = any(found.kind in _MISFIRES for found in verdict.divergences)
        step_state.retrying = action != slot.seen.sent and belief.ledger.trials != old.ledger.trials
        step_state.frame_changed = verdict.pose is None or verdict.shift is not None
        return belief

    def _plan_full_turn(self, batch: Batch, index: int) -> int:
        batch.put(index, with_full_turn(batch.belief(index)))
        return phases.RESPOND

    def _ask_gate(self, batch: Batch, index: int) -> int:
        step_state, gate = batch.slots[index].step_state, self._planner.gate
        assert gate
        step_state.cause = (
            gate(batch.belief(index), ReplanCause(step_state.cause) if step_state.cause else None) or 0
        )
        return phases.DECIDE

    def _blame(self, batch: Batch, index: int) -> int:
        batch.put(index, with_suspect_blamed(batch.belief(index)))
        return phases.DECIDE

    def _end_or_go_on(self, batch: Batch, index: int) -> int:
        """No stage has a plan. Doubt the map, the mission and the experiments before giving up."""
        belief, step_state, compiled_context = (
            batch.belief(index),
            batch.slots[index].step_state,
            batch.compiled_contexts[index],
        )
        searched, budget = (
            step_state.gated and not belief.watchdog.stalled,
            compiled_context.options.node_budget,
        )
        spent = searched and step_state.spent >= budget
        if searched and not spent and (second := _revised_belief(belief, batch, index)):
            batch.put(index, second)
            return phases.DECIDE
        failed_budget = (
            budget * bool(spent or step_state.gave_up) if step_state.gated else belief.plan.failed_budget
        )
        batch.put(
            index,
            belief._replace(
                plan=Plan(
                    subgoal=Subgoal(Purpose.GIVE_UP),
                    failed_budget=failed_budget,
                    risked=step_state.skipped_blind_choice or belief.plan.risked * (not step_state.gated),
                )
            ),
        )
        step_state.abstention, self.decisions.add(index).reason = giving_up(batch, index)
        return phases.RESPOND

    def _stop(self, batch: Batch, index: int) -> int:
        self.deadline.check()
        raise InterruptedError("another part of the batch has failed")

    def _attach(self, batch: Batch, index: int) -> int:
        slot, extras, tables = (
            batch.slots[index],
            self.decisions.add(index),
            batch.compiled_contexts[index].compiled_world.tables,
        )
        if (length := slot.now.state.plan_header.length) > INLINE_PLAN:
            extras.plan = batch.plan(index)[length - 1 :: -1].translate(
                batch.compiled_contexts[index].compiled_world.numbering
            )
        if slot.step_state.ranked and slot.setting.explain:
            extras.ranked = Ranked(candidates_of(batch, index), np.fmax(scores_of(batch, index), -np.inf))
            if (predictor := self._planner.predictor) and not extras.fell_back:
                extras.prediction = predictor.predict(batch, index, self.deadline)
        if slot.setting.costs:
            extras.costs = tuple(slot.costs[: tables.action_count])  # type: ignore[index, arg-type]
        return phases.FINISHED


_WORK = {
    phases.BAD_INPUT: Step._refuse,
    phases.NEW_TILE: Step._extend_palette,
    phases.NEEDS_CAPACITY: Step._make_room,
    phases.POSSIBLE_RESET: Step._detect_reset,
    phases.FULL_TURN: Step._plan_full_turn,
    phases.GATE: Step._ask_gate,
    phases.BLAME: Step._blame,
    phases.DEAD_END: Step._end_or_go_on,
    phases.STOPPED: Step._stop,
    phases.ATTACH: Step._attach,
}


def _with_goal(belief: Belief, context: Context) -> Belief:
    if context.goal == belief.goal:
        return belief._replace(mission=context.mission)
    chart = belief.chart._replace(handled=())
    return belief._replace(
        chart=chart,
        mission=context.mission,
        goal=context.goal,
        progress=0,
        clause_progress=0,
        hand_handled=False,
        destroyed=0,
        plan=Plan(),
        done_count=0,
        watchdog=WatchdogState(),
    )


def _revised_belief(belief: Belief, batch: Batch, index: int) -> Belief | None:
    ledger = belief.ledger
    if ledger.map_suspect:
        return with_map_reset(belief)
    if goal := relaxed_goal(batch, index):
        return belief._replace(goal=goal)
    refuted = any(each.rule.every and not each.rule.turns_into for each in ledger.model.examples)
    stale = refuted or any(test.step < 0 for test in belief.tests)
    # Without a goal, the record is kept for as long as episodes still add to it.
    stale &= bool(belief.goal.stages) or belief.tested < _FEW_TESTS
    if belief.tests and (is_noisy(ledger) or stale) and ledger.rounds < _MOST_ROUNDS:
        return belief._replace(
            tests=(),
            episode_flags=belief.episode_flags & ~LOOKED_AGAIN,
            ledger=ledger._replace(rounds=ledger.rounds + 1),
        )
    return None
