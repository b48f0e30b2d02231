"""The order in which a replan tries things, from the safest to the last resort."""

from collections.abc import Generator
from typing import TypeAlias

import numpy as np

from fogplan_core.belief import LOOKED_AGAIN, Belief, Plan
from fogplan_core.ports import RankQuery, Scores
from fogplan_core.rules import STRIDE, RuleTable, balls_may_move
from fogplan_core.tiles import BALL, LOCKED_DOOR
from fogplan_planner.caution import EVERYTHING, OPEN_BOXES, RETEST, SPOIL, restricted, tiers
from fogplan_planner.clauses import Agenda
from fogplan_planner.doubt import wait
from fogplan_planner.scene import Scene, scene_of
from fogplan_planner.survey import Effort, Survey

# A replan pauses to have candidates scored, so that a batch of them can share one call to the ranker.
Planning: TypeAlias = Generator[RankQuery, Scores, Plan | None]


class Replan:
    """One replan. `belief` may gain a new look round as it runs."""

    __slots__ = ("_agenda", "_due", "_effort", "_rules", "_scene", "_wary", "belief")

    def __init__(self, belief: Belief, agenda: Agenda, rules: RuleTable, effort: Effort) -> None:
        self.belief, self._agenda, self._rules, self._effort = belief, agenda, rules, effort
        self._scene = scene_of(belief, agenda.table)
        self._due = agenda.due(belief.progress)
        self._wary = balls_may_move(belief)

    def run(self) -> Planning:
        """The plan, or None when nothing is left to try. Raises BudgetSpent."""
        belief = self.belief
        first, *later = tiers(self._agenda.verbs, self._agenda.flags, belief.signs)
        survey = self._survey(first)
        if plan := (yield from self._attempt(survey)):
            return plan
        kinds = belief.chart.tiles >> 3
        if self._wary and (kinds == BALL).any():
            # It may roll away. If it stays through a turn, it is scenery and can be lifted.
            if (belief.chart.seen_at[kinds == BALL] == belief.step).any():
                return wait(belief)
            self._wary = False
        if belief.changed_at > belief.stale_before and (
            plan := (yield from self._look_again(belief.changed_at, 0, first))
        ):
            return plan

        locked = bool((kinds == LOCKED_DOOR).any())
        for permits in later:
            scene = self._restricted(permits)
            if np.array_equal(scene.cells, survey.scene.cells) and scene.hand == survey.scene.hand:
                continue
            survey = Survey(self.belief, scene, self._rules, self._effort)
            if plan := (yield from self._attempt(survey, boxes=locked and bool(permits & OPEN_BOXES))):
                return plan
        if (
            plan := (yield from self._explore(survey, boxes=True))
            or survey.open_box_in_hand()
            or survey.try_a_key()
        ):
            return plan
        if (belief.ledger.trials or belief.ledger.relocking) and (
            plan := (yield from self._attempt(self._survey(EVERYTHING | RETEST), boxes=True))
        ):
            return plan
        if not self.belief.signs & LOOKED_AGAIN and (
            plan := (yield from self._look_again(belief.step, LOOKED_AGAIN, EVERYTHING))
        ):
            return plan

        # Steps of one cell get wherever longer ones do.
        short_steps = self._rules.copy()
        short_steps[STRIDE] = 1
        return (yield from self._attempt(self._survey(EVERYTHING | SPOIL | RETEST, short_steps), boxes=True))

    def _survey(self, permits: int, relaxed_rules: RuleTable | None = None) -> Survey:
        return Survey(self.belief, self._restricted(permits), self._rules, self._effort, relaxed_rules)

    def _restricted(self, permits: int) -> Scene:
        return restricted(self._scene, self.belief, self._agenda.table, self._due, permits, self._wary)

    def _attempt(self, survey: Survey, boxes: bool = False) -> Planning:
        return survey.pursue(self._agenda, self._due) or (yield from self._explore(survey, boxes))

    def _explore(self, survey: Survey, boxes: bool) -> Planning:
        candidates = survey.candidates(boxes)
        if not len(candidates):
            return None
        return survey.visit(candidates, (yield RankQuery(survey.belief, candidates)))

    def _look_again(self, stale_before: int, sign: int, permits: int) -> Planning:
        signs = self.belief.signs & ~LOOKED_AGAIN | sign
        self.belief = self.belief._replace(stale_before=stale_before, signs=signs)
        return self._explore(self._survey(permits), boxes=False)
