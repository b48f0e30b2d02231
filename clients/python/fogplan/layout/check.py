"""Watches an agent's steps for signs of a wrong `encoding`, and overrides its decisions to test that.

A step that goes as predicted is only recorded. The services keep no images, so this runs in the client.
"""

from collections import deque
from collections.abc import Sequence, Set
from typing import TYPE_CHECKING, Any

import numpy as np

from fogplan.backend import Backend
from fogplan.layout.channels import has_wrong_order
from fogplan.layout.doubt import (
    UNDECIDED,
    UNEXPLAINED,
    Doubt,
    advice_on_refusal,
    examine,
    is_confirmed,
    is_contradicted,
)
from fogplan.layout.evidence import Evidence, Step, Walk
from fogplan.layout.search import fit_of
from fogplan.options import Task
from fogplan_core.belief import Purpose, Subgoal
from fogplan_core.belief.ledger import Divergence, DivergenceKind
from fogplan_core.errors import InvalidInput
from fogplan_core.inputs import (
    CHANNELS,
    DIRECTION,
    ENDED,
    EXECUTED,
    INPUT,
    LAST,
    OFFSET,
    OUTCOME,
    SKIP,
    WIDTH,
)
from fogplan_core.options import Options
from fogplan_core.planning import Abstention, Decision, Intent
from fogplan_core.world.model import World

if TYPE_CHECKING:
    from fogplan_planner.decisions import Decisions

Changes = dict[int, tuple[str, Options]]
# One call's inputs, images, changes and decisions; and after it, each slot's doubt, and the slots whose
# episode has confirmed the layout's geometry.
Call = tuple[bytes, bytes, Changes, Sequence[Decision], dict[int, Doubt], Set[int]]

_CALLS = 12  # the latest calls to the backend, which are kept as evidence
# Divergences that a wrong geometry may cause, but not a wrong `hand`.
_OF_MOTION = DivergenceKind.POSE_SLIP, DivergenceKind.BLOCKED_TRANSITION
_MOST_REFUSED = 16  # when a batch is refused, the slots that are searched for the unreadable image


def is_unreadable(error: Exception) -> bool:
    """Whether the agent refused an observation's image or direction."""
    return isinstance(error, InvalidInput) and error.field in ("observation.image", "observation.direction")


class LayoutCheck:
    """An agent's last few calls to its backend, and its doubts about the layout."""

    def __init__(self) -> None:
        self.last: Call = b"", b"", {}, (), {}, set()
        self._calls = deque[Call]([self.last], _CALLS)
        self.last_evidence: Walk = ()  # the latest steps that contradicted a layout
        self._checks_channels = True  # until an episode's first image has fitted them

    def undo(self, last: Call) -> None:
        """Forget the one call, if any, that was made since `self.last` was this one."""
        self.last = last
        if self._calls[-1] is not last:
            self._calls.pop()

    def step(
        self, backend: Backend, tasks: Sequence[Task], inputs: bytes, images: bytes, changes: Changes
    ) -> Sequence[Decision]:
        """The backend's step, with another decision for each slot whose layout is in doubt."""
        _, _, _, _, doubts, confirmed = self.last
        if confirmed and changes:
            confirmed = confirmed - changes.keys()
        if doubts:
            inputs = _with_probes(
                inputs, {slot: each for slot, each in doubts.items() if slot not in changes}
            )
        try:
            decisions = backend.step(inputs, images, changes)
        except InvalidInput as error:
            advice = is_unreadable(error) and self._advice(tasks, (inputs, images, changes, (), {}, set()))
            if not advice:
                raise
            raise InvalidInput(error.field, error.problem + advice) from None
        call: Call = inputs, images, changes, decisions, doubts, confirmed
        is_surprised = decisions.extras and _surprised(decisions, confirmed)
        if doubts or is_surprised or (changes and self._checks_channels):
            call = self._checked(backend, tasks, call, decisions)
        self._calls.append(call)
        self.last = call
        return call[3]

    def _checked(self, backend: Backend, tasks: Sequence[Task], call: Call, planned: "Decisions") -> Call:
        """The call, with its decisions and doubts as they are after each suspect slot has been examined."""
        inputs, images, changes, _, old, confirmed = call
        surprised = _surprised(planned, confirmed)
        doubts, overruled = dict[int, Doubt](), dict[int, Decision]()
        for slot in sorted({*old, *surprised, *self._with_wrong_channels(tasks, call)}):
            doubt, row = None if slot in changes else old.get(slot), _row(inputs, slot)
            if row[ENDED] == SKIP or doubt == UNDECIDED:
                doubts |= {slot: doubt} if doubt else {}
                continue
            if _is_last(row):
                continue
            world, walk = _world_of(tasks[slot]), self._walk(slot, call)
            own = fit_of(world, Evidence([walk]))
            if is_confirmed(own) and not own.fit.contradictions:
                confirmed = confirmed | {slot}
            if doubt is None:
                doubt = examine(world, walk, own=own) and self._reexamined(backend, slot, world, walk)
            elif doubt.action is not None:
                doubt = examine(world, [*doubt.walk, walk[-1]], doubt.probes, doubt.rivals)
            if doubt == UNDECIDED:
                doubts[slot] = UNDECIDED
            elif doubt:
                doubts[slot], overruled[slot] = doubt, _overruled(planned[slot], doubt.action, doubt.reason)
                self.last_evidence = doubt.walk if doubt.action is None else self.last_evidence
            elif slot in surprised and is_contradicted(own):
                self.last_evidence = walk
                if planned[slot].abstention == Abstention.UNSOLVABLE:
                    overruled[slot] = _overruled(planned[slot], None, UNEXPLAINED)
        decisions = [overruled.get(slot, each) for slot, each in enumerate(planned)] if overruled else planned
        return inputs, images, changes, decisions, doubts, confirmed

    def _reexamined(self, backend: Backend, slot: int, world: World, walk: Walk) -> Doubt | None:
        """`examine` again, with the learned action numbers and only the steps since the last reset."""
        belief = backend.belief(slot)
        assert belief is not None
        actions = belief.ledger.model.actions
        return examine(world.with_rows((), actions=actions) if actions else world, walk[-belief.step - 1 :])

    def _with_wrong_channels(self, tasks: Sequence[Task], call: Call) -> list[int]:
        """The slots that begin an episode with an image whose channels are in a wrong order."""
        slots = []
        for slot in call[2] if self._checks_channels else ():
            image = _step_in(call, slot, -1).image
            if not has_wrong_order(tasks[slot].options.world, image.reshape(-1, image.shape[2])):
                break
            slots.append(slot)
        self._checks_channels &= bool(slots) or not call[2]
        return slots

    def _advice(self, tasks: Sequence[Task], call: Call) -> str:
        """What to add to the error of a call in which an image was refused."""
        slots = [slot for slot in range(len(tasks)) if _row(call[0], slot)[ENDED] != SKIP]
        for slot in slots[:_MOST_REFUSED]:
            world, walk = _world_of(tasks[slot]), self._walk(slot, call)
            if advice := advice_on_refusal(world, walk):
                self.last_evidence = walk
                return advice
        return ""

    def _walk(self, slot: int, latest: Call) -> Walk:
        """The slot's recorded steps since its episode began, or its mission last changed."""
        walk, advised = list[Step](), -1
        for call in (*self._calls, latest):
            inputs, _, changes, decisions, _, _ = call
            if inputs and (row := _row(inputs, slot))[ENDED] != SKIP:
                step = _step_in(call, slot, advised)
                walk = [step] if slot in changes or not walk or row[ENDED] else [*walk, step]
                walk = [] if _is_last(row) and call is not latest else walk
                action = decisions[slot].action if decisions else None
                advised = -1 if action is None else action
        return walk


def _world_of(task: Task) -> World:
    """The world, with the action numbers that earlier episodes have taught."""
    world, actions = task.options.world, task.options.lessons.ledger.model.actions
    return world.with_rows((), actions=actions) if actions else world


def _surprised(decisions: "Decisions", confirmed: Set[int]) -> set[int]:
    """The slots in which the planner has given up, or the monitor has found what a layout may explain."""
    return {
        slot
        for slot, extras in decisions.extras.items()
        if extras.reason
        or (extras.divergences and _may_be_from_layout(extras.divergences, slot in confirmed))
    }


def _may_be_from_layout(divergences: Sequence[Divergence], has_right_geometry: bool) -> bool:
    unrelated = {DivergenceKind.WORLD_CHANGED, *(_OF_MOTION if has_right_geometry else ())}
    return any(each.kind not in unrelated for each in divergences)


def _row(inputs: bytes, slot: int) -> tuple[Any, ...]:
    return INPUT.unpack_from(inputs, slot * INPUT.size)


def _is_last(row: tuple[Any, ...]) -> bool:
    """Whether an observation may be its episode's last."""
    return bool(row[ENDED]) or row[OUTCOME] in LAST


def _step_in(call: Call, slot: int, advised: int) -> Step:
    row = _row(call[0], slot)
    image = np.ndarray(row[WIDTH : CHANNELS + 1], np.uint8, call[1], row[OFFSET])
    return Step(image, row[DIRECTION], advised if row[EXECUTED] < 0 else row[EXECUTED])


def _with_probes(inputs: bytes, doubts: dict[int, Doubt]) -> bytes:
    """The inputs, with each probe as the executed action unless the caller has named another."""
    rows = np.frombuffer(inputs, np.int32).reshape(-1, INPUT.size // 4).copy()
    for slot, doubt in doubts.items():
        if doubt.action is not None and rows[slot, EXECUTED] < 0:
            rows[slot, EXECUTED] = doubt.action
    return rows.tobytes()


def _overruled(planned: Decision, action: int | None, reason: str) -> Decision:
    """A decision to take the probing `action`, or to abstain if that is None."""
    reason = f"blocked: {reason}" if action is None else reason
    return Decision(
        action,
        reason,
        () if action is None else (action,),
        Subgoal(Purpose.GIVE_UP if action is None else Purpose.LOOK_AGAIN),
        nodes=planned.nodes,
        cause=planned.cause,
        abstention=Abstention.BLOCKED if action is None else None,
        divergences=planned.divergences,
        idle_action=planned.idle_action,
        intent=Intent((), reason),
    )
