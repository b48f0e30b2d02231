"""The facts and findings of one step that did not go quite as predicted."""

from fogplan_core.actions import DONE, DROP, LEFT, PICKUP, TOGGLE
from fogplan_core.belief import Belief
from fogplan_core.ledger import Divergence, DivergenceKind, Rule
from fogplan_core.observation import View
from fogplan_core.rules import Outcome, balls_may_move, interact, predict, rule_table
from fogplan_core.tiles import BALL, BOX
from fogplan_monitor import bookkeeping

BLOCKED, CHANGED_EFFECT, WORLD_CHANGED, POSE_SLIP = DivergenceKind
INTERACTIONS = (PICKUP, DROP, TOGGLE)


class Inquiry:
    def __init__(self, belief: Belief, sent: int | None, view: View) -> None:
        self.belief, self.sent, self.view = belief, sent, view
        self.rules = rule_table(belief.ledger.rules)
        self.expected = self.predict(LEFT if sent is None else sent)
        self.balls_move = balls_may_move(belief)
        self.cell = belief.pose.front
        self.front_before = belief.chart.at(*self.cell)
        self.front = view.tiles.item(view.column, view.row - 1)
        self.hand = self.expected.hand if view.hand is None else view.hand

        self.ledger = belief.ledger
        self.divergences: list[Divergence] = []
        self.forget_since: int | None = None

    def predict(self, action: int) -> Outcome:
        belief = self.belief
        return predict(self.rules, belief.chart, belief.pose, belief.hand, action)

    def diverge(self, kind: DivergenceKind, cell: tuple[int, int], detail: str) -> None:
        self.divergences.append(Divergence(kind, *cell, detail))

    def set_rule(self, rule: Rule, holds: bool = True) -> None:
        if holds:
            self.ledger = bookkeeping.with_rule(self.ledger, rule)
        else:
            self.ledger = bookkeeping.without_rule(self.ledger, rule.kind, rule.subject)

    def ball_in_the_way(self) -> bool:
        return self.balls_move and BALL in (self.front >> 3, self.front_before >> 3)

    def interaction(self) -> int | None:
        """The action that, by the rules, turns the front cell and the hand into what the view shows."""
        for action in (self.sent, DONE, *INTERACTIONS):
            if action is None or action < PICKUP:
                continue
            front, hand = interact(self.rules, action, self.front_before, self.belief.hand)
            if action == TOGGLE and self.front_before >> 3 == BOX and self.front != self.front_before:
                front = self.front
            if front == self.front and (hand == self.hand or self.view.hand is None):
                return action
        return None
