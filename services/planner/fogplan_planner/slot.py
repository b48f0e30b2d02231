"""The planner's slot and batch: what the ports see of an episode, and the state of the current step."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np

from fogplan_core.belief.sensing import Reading
from fogplan_core.engine.batch import Batch, GrowingArray
from fogplan_core.engine.slot import PortSlot
from fogplan_core.limits import MAX_ACTIONS
from fogplan_core.record import LINK, Array, Bytes, Floats, Record, Word

# What became of the Markov decision process in this step.
(
    UNTRIED,
    SOLVED,  # the plan, and the costs if they were asked for, come from its solution
    DETERMINISED,  # the classical search plans instead, on each action's nominal outcome
    HOPELESS,  # it has no way to the goal, and the classical search cannot follow its rules
) = range(4)


class StepState(Record):
    """What the current step has found so far. It is zeroed when the step begins."""

    ended: bool  # the caller says that the episode is over
    overridden: bool  # the caller took another action than the advice
    has_monitor: bool  # the planner has a monitor
    was_checked: bool  # the monitor has checked this step
    has_verdict: bool  # the monitor has returned a `Verdict`
    gated: bool  # the gate has decided whether to search again
    may_await_done: bool  # the level may be waiting for `done`
    diverged: bool  # the monitor has reported a divergence
    action_misfired: bool  # the divergence is in the action's own effect, or in the pose
    needs_further_goal: bool  # the mission is met and the episode goes on, so the world's goal may take over
    sought_further_goal: bool  # that has been looked into
    retrying: bool  # the action failed, and the ledger has counted that
    frame_changed: bool  # the agent was lost or found, so its coordinates are in another frame
    counted: bool  # the watchdog has counted this step's replan
    progressed: bool  # the goal's progress has changed
    movers_expected: bool  # things that may move are treated as moving
    ranked: bool  # candidates were scored
    gave_up: bool  # a complete search was cut short, so "unsolvable" has not been shown
    skipped_blind_choice: bool  # a choice that the agent could only guess at was passed over
    merge_flags: int  # what merging the view found; see `tracking/merge.py`
    from_x: int  # this and the next two are the pose before the action
    from_y: int
    from_heading: int
    cause: int  # a `ReplanCause`, or 0 if the cached plan stands
    abstention: int  # an `Abstention`, or 0
    fallback: int  # the row of the planner's fallback order that is being tried
    complete_search: bool  # that row searches without pruning
    window: int  # the radius around the agent to which that row keeps, or 0 for the whole map
    inconclusive: bool  # the last search for the goal was pruned, and may have missed a plan
    searched_permits: int  # the permits of that search
    permits: int  # bits of what the current fallback allows
    withheld: int  # bits of the permits that the world's risks hold back
    restrictions: int  # of the last problem in which the goal was pursued
    kept: int  # the candidate that the old plan was for
    spent: int  # nodes expanded in this step
    # After a dead end. Bit 2i is set if clause i's subject is on the map, and bit 2i + 1 if its partner is.
    tags_found: int
    may_reach_fog: bool  # the relaxation lets the agent step into an unseen cell, so no search is a proof
    may_have_ended: bool  # by the rules, the last action or an earlier one ended the episode
    # If the guard refused the plan's action: that primitive, and the tile that it would have acted on.
    refused_action: int
    refused_tile: int
    # In a dynamic world.
    path: int  # of draws, for the outcome that the last action is taken to have had
    own_action: int  # that action's primitive, if it is one of the world's own; otherwise 0
    mdp_status: int
    # For NEEDS_CAPACITY.
    needed_cells: int
    resume_phase: int
    fault: int  # for BAD_INPUT: one of those of `belief/sensing.py` or `tracking/reading.py`
    reading: Reading


class CachedPlan(Record):
    """A plan that a rollout has searched for."""

    key: Word  # a hash of all that the search read
    nodes: int  # that it expanded
    length: int  # 0 if it found no plan
    actions: Annotated[Bytes, 240]  # in reverse


class Slot(PortSlot):
    """One episode, as the planner's kernels hold it."""

    mission_changed: bool  # the caller has sent a new mission or goal
    step_state: StepState
    turns: Bytes  # by cell, two bits a heading: the turn by which the most revealing route gets there
    costs: Annotated[Floats, MAX_ACTIONS]  # by action number, if the options ask for them
    cached_plans: Annotated[Array[CachedPlan], 128]  # by key; they save time, and change no result


Slots = Array[Annotated[Slot, LINK]]


class PlannerBatch(Batch):
    """A batch that the planner can step."""

    slot_type = Slot
    slots: Sequence[Slot]

    def growing_arrays(self, index: int) -> dict[str, GrowingArray]:
        return super().growing_arrays(index) | {"turns": GrowingArray(self.slots[index], "turns", np.uint8)}

    def undo_step(self, compiled_contexts: list[Any]) -> None:
        if self.compiled_contexts is not compiled_contexts:
            for slot in self.slots:
                slot.mission_changed = False
        super().undo_step(compiled_contexts)
