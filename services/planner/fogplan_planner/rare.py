"""The rare work of a step, which Python does on the few slots that ask for it."""

from concurrent.futures import Future, wait
from typing import TYPE_CHECKING

import numpy as np

from fogplan_core.belief import Belief, Headway, Plan, Purpose, Subgoal
from fogplan_core.belief import slot as phases
from fogplan_core.belief.batch import Batch
from fogplan_core.belief.evidence import is_noisy
from fogplan_core.belief.ledger import Divergence, DivergenceKind
from fogplan_core.belief.packing import Context, context_of
from fogplan_core.belief.signs import LOOKED_AGAIN
from fogplan_core.belief.situation import Situation
from fogplan_core.belief.slot import Move, Run, mover_traits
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
from fogplan_planner.policy.dead_ends import giving_up
from fogplan_planner.policy.localisation import with_look_round
from fogplan_planner.policy.loosening import loosened
from fogplan_planner.policy.watchdog import with_suspect_blamed
from fogplan_planner.results import INLINE_PLAN
from fogplan_planner.tracking import boundary, faults
from fogplan_planner.tracking.charts import amended, with_map_begun_again

if TYPE_CHECKING:
    from fogplan_planner.planner import Planner

RARE = sum(1 << phase for phase in range(phases.BAD_INPUT, phases.ATTACH + 1))
_NEW_EPISODE = Divergence(DivergenceKind.POSE_SLIP, 0, 0, "a new episode has begun")
_ASTRAY = (DivergenceKind.POSE_SLIP, DivergenceKind.CHANGED_EFFECT)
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
            situation = batch.situations[index]
            if situation.options is not options and situation.options != options:
                batch.situate(index, Situation(situation.context._replace(world=options.world), options))
            self._texts[index] = text
            batch.slots[index].renamed = (
                current_context(text, options, situation.context) is not situation.context
            )
        except InvalidInput as error:
            self._fail(batch, index, error)

    def _begin(self, batch: Batch, index: int, context: Context, options: Options) -> None:
        old = batch.situations[index]
        batch.begin(
            index,
            old
            if old and old.options is options and not old.context.shelved and old.context == context
            else Situation(context, options),
        )

    def _begin_at_view(self, batch: Batch, index: int, context: Context, options: Options) -> None:
        """The view was read by the last episode's palette, so its tiles are numbered anew."""
        view, names = batch.view(index), batch.situations[index].physics.legend.tiles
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
            batch.slots[index].turn.has_verdict = True
            batch.enter(index, phases.DELIMIT)

    def do_rare_work(self, batch: Batch, waiting: int) -> None:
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
        raise faults.error_for(batch.slots[index].turn, batch.situations[index].physics, *self._image(index))

    def _extend_palette(self, batch: Batch, index: int) -> int:
        situation = batch.situations[index]
        palette = situation.context.palette + faults.new_tiles(situation.physics, self._image(index)[1])
        batch.situate(index, Situation(situation.context._replace(palette=palette), situation.options))
        return phases.READ

    def _make_room(self, batch: Batch, index: int) -> int:
        turn = batch.slots[index].turn
        batch.make_room(index, turn.detail)
        return turn.resume_at

    def _delimit(self, batch: Batch, index: int) -> int:
        """Begin a new episode if one has begun. If not, take on any new goal, and the monitor's verdict."""
        slot, situation, verdict = (
            batch.slots[index],
            batch.situations[index],
            self._verdicts.pop(index, None),
        )
        old, turn, options = batch.belief(index), slot.turn, situation.options
        text = self._texts.get(index, old.mission)
        context = current_context(text, options, situation.context) if slot.renamed else situation.context
        if self._is_new_episode(batch, index, old, verdict, context.mission != old.mission):
            self.decisions.add(index).divergences = () if turn.ended or old.boundary else (_NEW_EPISODE,)
            self._begin_at_view(batch, index, first_context(text, options, situation.context), options)
            turn.monitored = False
            return phases.TRACK
        belief = self._judged(batch, index, old, verdict) if verdict else old
        if slot.renamed or belief.ledger.rules != old.ledger.rules:
            belief = _with_goal(belief, current_context(text, options, context_of(belief)))
        if belief is not old:
            batch.put(index, belief)
        return phases.TRACK

    def _is_new_episode(
        self, batch: Batch, index: int, old: Belief, verdict: Verdict | None, renamed: bool
    ) -> bool:
        """The last action should have ended the episode, and the view does not follow from it."""
        slot = batch.slots[index]
        turn, sent = slot.turn, slot.seen.sent
        as_predicted = turn.monitored and sent != NO_ACTION and not (verdict and verdict.divergences)
        if slot.seen.outcome in phases.LAST or (as_predicted and not turn.ended and not old.boundary):
            return False
        if turn.ended and renamed:
            return True
        # After an abstention, callers turn or wait. Once actions have slipped, any may have run.
        others = () if turn.ended else range(DONE + 1) if is_noisy(old.ledger) else (DONE,)
        actions = (LEFT, RIGHT, DONE) if sent == NO_ACTION else (sent, *others)
        wary = bool(mover_traits(slot.setting.task, old.signs) & MAY_MOVE)
        return bool(turn.ended or renamed or turn.detail) and not boundary.follows(
            old, actions, batch.view(index), wary
        )

    def _judged(self, batch: Batch, index: int, old: Belief, verdict: Verdict) -> Belief:
        slot, (belief, pose, action) = batch.slots[index], amended(old, verdict, batch.view(index))
        slot.move, turn = Move(*pose, action, Run(*belief.ledger.blind_run or ())), slot.turn
        if verdict.divergences:
            self.decisions.add(index).divergences, turn.diverged = verdict.divergences, True
        turn.astray = any(found.kind in _ASTRAY for found in verdict.divergences)
        turn.retrying = action != slot.seen.sent and belief.ledger.trials != old.ledger.trials
        turn.reframed = verdict.pose is None or verdict.shift is not None
        return belief

    def _look_round(self, batch: Batch, index: int) -> int:
        batch.put(index, with_look_round(batch.belief(index)))
        return phases.RESPOND

    def _ask_gate(self, batch: Batch, index: int) -> int:
        turn, gate = batch.slots[index].turn, self._planner.gate
        assert gate
        turn.cause = gate(batch.belief(index), ReplanCause(turn.cause) if turn.cause else None) or 0
        return phases.DECIDE

    def _blame(self, batch: Batch, index: int) -> int:
        batch.put(index, with_suspect_blamed(batch.belief(index)))
        return phases.DECIDE

    def _end_or_go_on(self, batch: Batch, index: int) -> int:
        """No stage has a plan. Doubt the map, the mission and the experiments before giving up."""
        belief, turn, situation = batch.belief(index), batch.slots[index].turn, batch.situations[index]
        searched, budget = turn.gated and not belief.headway.stalled, situation.options.node_budget
        spent = searched and turn.spent >= budget
        if searched and not spent and (second := _second_thoughts(belief, batch, index)):
            batch.put(index, second)
            return phases.DECIDE
        failed_budget = budget * bool(spent or turn.gave_up) if turn.gated else belief.plan.failed_budget
        batch.put(
            index,
            belief._replace(
                plan=Plan(
                    subgoal=Subgoal(Purpose.GIVE_UP),
                    failed_budget=failed_budget,
                    risked=turn.gambles or belief.plan.risked * (not turn.gated),
                )
            ),
        )
        turn.abstention, self.decisions.add(index).reason = giving_up(batch, index)
        return phases.RESPOND

    def _stop(self, batch: Batch, index: int) -> int:
        self.deadline.check()
        raise InterruptedError("another part of the batch has failed")

    def _attach(self, batch: Batch, index: int) -> int:
        slot, extras, tables = (
            batch.slots[index],
            self.decisions.add(index),
            batch.situations[index].physics.tables,
        )
        if (length := slot.now.state.aim.length) > INLINE_PLAN:
            extras.plan = batch.plan(index)[length - 1 :: -1].translate(
                batch.situations[index].physics.numbering
            )
        if slot.turn.ranked and slot.setting.explain:
            extras.ranked = Ranked(candidates_of(batch, index), np.fmax(scores_of(batch, index), -np.inf))
            if (predictor := self._planner.predictor) and not extras.fell_back:
                extras.prediction = predictor.predict(batch, index, self.deadline)
        if slot.setting.costs:
            extras.costs = tuple(slot.costs[: tables.action_count])  # type: ignore[index, arg-type]
        return phases.FINISHED


_WORK = {
    phases.BAD_INPUT: Step._refuse,
    phases.NEW_TILE: Step._extend_palette,
    phases.NEEDS_ROOM: Step._make_room,
    phases.MAYBE_OVER: Step._delimit,
    phases.LOOK_ROUND: Step._look_round,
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
        chart=chart, mission=context.mission, goal=context.goal, progress=0, underway=0, hand_handled=False,
        destroyed=0, plan=Plan(), dones=0, headway=Headway(),
    )  # fmt: skip


def _second_thoughts(belief: Belief, batch: Batch, index: int) -> Belief | None:
    ledger = belief.ledger
    if ledger.jolted:
        return with_map_begun_again(belief)
    if goal := loosened(batch, index):
        return belief._replace(goal=goal)
    refuted = any(each.rule.every and not each.rule.turns_into for each in ledger.lore.examples)
    stale = refuted or any(test.step < 0 for test in belief.tests)
    # Without a goal, the record is kept for as long as episodes still add to it.
    stale &= bool(belief.goal.stages) or belief.tested < _FEW_TESTS
    if belief.tests and (is_noisy(ledger) or stale) and ledger.rounds < _MOST_ROUNDS:
        return belief._replace(
            tests=(), signs=belief.signs & ~LOOKED_AGAIN, ledger=ledger._replace(rounds=ledger.rounds + 1)
        )
    return None
