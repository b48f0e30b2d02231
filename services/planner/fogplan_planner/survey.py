"""One look over the belief under one set of permits, and the searches that start from it."""

from dataclasses import dataclass

import numpy as np

from fogplan_core.actions import TOGGLE
from fogplan_core.belief import Belief, Plan, Purpose, Subgoal
from fogplan_core.deadline import Deadline
from fogplan_core.ledger import MAX_TRIES
from fogplan_core.ports import LOOK, Candidates, Scores
from fogplan_core.rules import NO_TOGGLE, TILE, RuleTable
from fogplan_core.tiles import BOX, KEY, LOCKED_DOOR, PORTABLE
from fogplan_planner.candidates import find_candidates
from fogplan_planner.caution import tries_at
from fogplan_planner.chokepoint import is_chokepoint
from fogplan_planner.clauses import (
    FACE,
    FIRST_TAG,
    HOLD,
    IN_THE_WAY,
    LOOKOUT,
    MATCH,
    OPEN,
    PEEK,
    PLACE,
    REACH,
    STOW,
    SUBJECT,
    TAGS,
    TRY_KEY,
    VERB,
    Agenda,
    ClauseTable,
    errand,
)
from fogplan_planner.fields import OVER_BUDGET, plain_route, spread_relaxed
from fogplan_planner.relevance import mark_relevant, within_reach
from fogplan_planner.scene import Scene, front_of
from fogplan_planner.search import Breadth, Ending, Result, search

# A quick search may spend this many nodes for each state within reach, and then other options get a turn.
_QUICK = {Breadth.NARROW: 120, Breadth.WIDE: 250}
_ALWAYS_ALLOWED = 20_000
# A plan of a few interactions fills this many fields, however large the map.
_FIELDS_A_PLAN = 12
_PURPOSES = {
    REACH: Purpose.REACH,
    FACE: Purpose.FACE,
    MATCH: Purpose.FACE,
    HOLD: Purpose.HOLD,
    OPEN: Purpose.OPEN,
    PLACE: Purpose.PLACE,
    STOW: Purpose.PLACE,
    TRY_KEY: Purpose.TRY_KEY,
}


class BudgetSpent(Exception):
    pass


@dataclass(slots=True)
class Effort:
    """The nodes of one call."""

    budget: int
    deadline: Deadline
    spent: int = 0
    gave_up: bool = False  # a full search was cut short, so "unsolvable" has not been shown


class Survey:
    __slots__ = ("belief", "breadths", "effort", "field", "reached", "rules", "scene")

    def __init__(
        self,
        belief: Belief,
        scene: Scene,
        rules: RuleTable,
        effort: Effort,
        relaxed_rules: RuleTable | None = None,
    ) -> None:
        """With `relaxed_rules`, which must allow every move that the rules do, searches are complete."""
        self.belief, self.scene, self.rules, self.effort = belief, scene, rules, effort
        self.breadths = tuple(_QUICK) if relaxed_rules is None else (Breadth.FULL,)
        self.field, self.reached = spread_relaxed(
            rules if relaxed_rules is None else relaxed_rules,
            scene.cells,
            scene.height,
            scene.state,
            scene.hand,
            effort.budget - effort.spent,
        )
        if self.reached == OVER_BUDGET:
            effort.spent = effort.budget
            raise BudgetSpent
        effort.spent += self.reached

    def pursue(self, agenda: Agenda, due: int) -> Plan | None:
        """A plan for as many of the clauses now due as are within reach."""
        table, progress = agenda.table, self.belief.progress
        whole, begun = self._within_reach(self.scene, table, due)
        if not whole | begun:
            return None
        singles = [1 << clause for clause in range(len(table)) if whole >> clause & 1]
        for want in [whole, *singles] if len(singles) > 1 else singles:
            if plan := self._solve(self.scene, table, progress, want):
                return plan
        for clause in range(len(table)):
            if begun >> clause & 1 and table.item(clause, VERB) == PLACE:
                return self._take_along(table.item(clause, SUBJECT))
        return None

    def _take_along(self, tag: int) -> Plan | None:
        """Pick up what is to be placed before looking for where, which saves the way back. Only once."""
        scene = self.scene
        if scene.hand & tag or any(scene.cells[scene.cell(m.x, m.y)] & tag for m in self.belief.chart.moved):
            return None
        return self._solve(scene, errand(HOLD, tag), 0, 1)

    def candidates(self, boxes: bool) -> Candidates:
        return find_candidates(self.belief, self.scene, self.field, self.reached, boxes)

    def visit(self, candidates: Candidates, scores: Scores) -> Plan | None:
        """A plan for the best candidate or, where that proves out of reach, for another."""
        if Breadth.FULL in self.breadths:
            return self._peek(candidates)
        best = int(scores.argmax())
        plan = self._walk_to(candidates[best].tolist()) or self._peek(candidates[best : best + 1])
        if plan or len(candidates) == 1:
            return plan
        for index in np.argsort(-scores, kind="stable"):
            if plan := self._walk_to(candidates[index].tolist()):
                return plan
        return self._peek(candidates)

    def _walk_to(self, candidate: list[int]) -> Plan | None:
        x, y, heading, kind, _, _ = candidate
        cells, height, _, hand, _, _ = scene = self.scene
        end = scene.cell(x, y) * 4 + heading
        actions = plain_route(self.rules, cells, height, hand, self.field, end, kind != LOOK).tobytes()
        return self._look(actions, end, cells.item(front_of(end, height)) & TILE) if actions else None

    def _look(self, actions: bytes, end: int, tile: int) -> Plan:
        pose = self.scene.pose(end)
        if actions[-1] == TOGGLE:
            subgoal = Subgoal(Purpose.OPEN_TO_LOOK, tile, *pose.front)
        else:
            purpose = Purpose.LOOK_AGAIN if self.belief.stale_before else Purpose.EXPLORE
            subgoal = Subgoal(purpose, 0, pose.x, pose.y)
        return Plan(actions, subgoal, pose)

    def _peek(self, candidates: Candidates) -> Plan | None:
        scene = self._untagged()
        for x, y, heading, kind, _, _ in candidates.tolist():
            at = scene.cell(x, y)
            if kind == LOOK:
                scene.cells[at] |= LOOKOUT << heading
            else:
                scene.cells[front_of(at * 4 + heading, scene.height)] |= FIRST_TAG
        return self._solve(scene, errand(PEEK), 0, 1)

    def open_box_in_hand(self) -> Plan | None:
        scene = self._untagged()
        if (scene.hand & TILE) >> 3 != BOX or scene.hand & NO_TOGGLE:
            return None
        return self._solve(scene._replace(hand=scene.hand | FIRST_TAG), errand(PEEK), 0, 1)

    def try_a_key(self) -> Plan | None:
        """The shortest plan that puts a key to a lock which the rules say it does not fit, or not now."""
        belief, plans = self.belief, []
        kinds = belief.chart.tiles.ravel() >> 3
        origins = {record[:2]: record[2:] for record in belief.chart.moved}
        keys = {int(at): self.scene.pose(int(at) * 4)[:2] for at in np.flatnonzero(kinds == KEY)}
        for lock in np.flatnonzero(kinds == LOCKED_DOOR).tolist():
            x, y, _ = self.scene.pose(lock * 4)
            if tries_at(belief, x, y, TOGGLE) >= MAX_TRIES:
                continue
            tried = {record[2:] for record in belief.chart.tried_keys if record[:2] == (x, y)}
            scene = self._untagged()
            scene.cells[lock] |= FIRST_TAG << 1
            scene.cells[[at for at, cell in keys.items() if origins.get(cell, cell) not in tried]] |= (
                FIRST_TAG
            )
            if belief.hand >> 3 == KEY and belief.hand_origin not in tried:
                scene = scene._replace(hand=scene.hand | FIRST_TAG)
            table = errand(TRY_KEY)
            if self._within_reach(scene, table, 1)[0] and (plan := self._solve(scene, table, 0, 1)):
                plans.append(plan)
        return min(plans, key=lambda plan: len(plan.actions), default=None)

    def _untagged(self) -> Scene:
        return self.scene._replace(cells=self.scene.cells & ~TAGS, hand=self.scene.hand & ~TAGS)

    def _within_reach(self, scene: Scene, table: ClauseTable, due: int) -> tuple[int, int]:
        return within_reach(
            self.rules, scene.cells, scene.height, scene.hand, self.field, table, due, scene.state
        )

    def _solve(self, scene: Scene, table: ClauseTable, progress: int, want: int) -> Plan | None:
        """A plan for the clauses `want` or, if that is slow in coming, one that clears the way for it."""
        for breadth in self.breadths:
            if result := self._search(scene, table, progress, want, breadth):
                return self._plan(result, table.item(result.last_met.bit_length() - 1, VERB))
            if breadth == Breadth.NARROW and (plan := self._clear_the_way(scene, table, want)):
                return plan
        return None

    def _clear_the_way(self, scene: Scene, table: ClauseTable, want: int) -> Plan | None:
        """Emptying a corridor means walking away from the goal, which the heuristic resists."""
        marked = scene.cells.copy()
        mark_relevant(self.rules, marked, scene.height, scene.hand, self.field, table, want, scene.state)
        clear = self._untagged()
        blockers = [
            at
            for at in np.flatnonzero(marked & IN_THE_WAY).tolist()
            if PORTABLE >> ((marked.item(at) & TILE) >> 3) & 1 and is_chokepoint(marked, scene.height, at)
        ]
        clear.cells[blockers] |= FIRST_TAG
        result = self._search(clear, errand(STOW), 0, 1, Breadth.NARROW) if blockers else None
        return result and self._plan(result, STOW)

    def _search(
        self, scene: Scene, table: ClauseTable, progress: int, want: int, breadth: Breadth
    ) -> Result | None:
        effort = self.effort
        left = effort.budget - effort.spent
        # No one search may starve those that come after it.
        if breadth == Breadth.FULL:
            allowed = left - left // 4
        else:
            least = max(_ALWAYS_ALLOWED, _FIELDS_A_PLAN * self.reached)
            allowed = min(_QUICK[breadth] * self.reached, max(left // 12, min(left, least)))
        if not allowed:
            raise BudgetSpent
        result = search(
            self.rules, scene, self.field, table, progress, want, breadth, allowed, effort.deadline.stop
        )
        effort.spent += result.nodes
        effort.deadline.check()
        if result.ending == Ending.GAVE_UP:
            effort.gave_up |= breadth == Breadth.FULL
            if effort.spent >= effort.budget:
                raise BudgetSpent
        return result if result.ending == Ending.FOUND else None

    def _plan(self, result: Result, verb: int) -> Plan:
        if verb == PEEK:
            return self._look(result.actions, result.end, result.tile)
        end, purpose = self.scene.pose(result.end), _PURPOSES[verb]
        if purpose == Purpose.REACH:
            return Plan(
                result.actions, Subgoal(purpose, self.belief.chart.at(end.x, end.y), end.x, end.y), end
            )
        return Plan(result.actions, Subgoal(purpose, result.tile, *end.front), end)
