"""One check: where the agent is, what its action really did, and what that teaches."""

from fogplan_core.actions import (
    ACTION_NAMES,
    AHEAD_X,
    AHEAD_Y,
    DONE,
    DROP,
    FORWARD,
    LEFT,
    PICKUP,
    RIGHT,
    TOGGLE,
)
from fogplan_core.belief import Belief, Pose
from fogplan_core.ledger import MAX_STRIDE, Divergence, DivergenceKind, Rule, RuleKind
from fogplan_core.observation import View
from fogplan_core.ports import Verdict
from fogplan_core.rules import Outcome, balls_may_move, interact, learned, predict, rule_table
from fogplan_core.tiles import BALL, BOX, KEY, LOCKED_DOOR, NOTHING, OPEN_DOOR, tile_name
from fogplan_monitor import bookkeeping
from fogplan_monitor.fit import Fit, fit_at
from fogplan_monitor.locate import align, relocate

BLOCKED, CHANGED_EFFECT, WORLD_CHANGED, POSE_SLIP = DivergenceKind
# Frames in a row with a ball at rest and none moving, after which balls no longer count as moving.
_BALLS_SETTLE = 4
# One wall or door that differs is the world's doing only if this many cells agree.
_SURE_OVERLAP = 8


def check(belief: Belief, action: int | None, view: View) -> Verdict:
    """Nearly every step is as predicted and teaches nothing; the rest get a closer look."""
    ledger = belief.ledger
    if action is not None and not (ledger.rules or ledger.trials or belief.shelved):
        pose, hand, touched = predict(_USUAL, belief.chart, belief.pose, belief.hand, action)
        if view.direction in (pose.heading, None) and view.hand in (hand, None):
            fit = fit_at(belief, view, pose, touched is not None)
            as_predicted = touched is None or touched == view.tiles.item(view.column, view.row - 1)
            if as_predicted and not (fit.structure or fit.things or fit.balls):
                if action == FORWARD and pose != belief.pose and _is_blind(belief, view):
                    ledger = bookkeeping.with_blind_step(ledger, belief.pose, pose, belief.step + 1)
                return Verdict(pose, action, ledger)
    return _Inquiry(belief, action, view).verdict()


_USUAL = rule_table()


def _is_blind(belief: Belief, view: View) -> bool:
    return fit_at(belief, view, belief.pose, False).unchanged


class _Inquiry:
    def __init__(self, belief: Belief, sent: int | None, view: View) -> None:
        self.belief, self.sent, self.view = belief, sent, view
        self.ledger = belief.ledger
        self.rules = rule_table(self.ledger.rules)
        self.divergences: list[Divergence] = []
        self.forget_since: int | None = None
        self.cell = belief.pose.front
        self.front_before = belief.chart.at(*self.cell)
        self.front = view.tiles.item(view.column, view.row - 1)
        self.expected = self._predict(LEFT if sent is None else sent)
        self.hand = self.expected.hand if view.hand is None else view.hand
        self.balls_move = balls_may_move(belief)

    def verdict(self) -> Verdict:
        belief = self.belief
        moves = self._moves()
        fits = {pose: self._fit(pose) for pose in moves}
        pose = min(fits, key=lambda pose: self._misfit(pose, fits[pose]), default=None)
        fit = None if pose is None else fits[pose]

        if pose is None or fit is None or any(self._misfit(pose, fit)):
            found = relocate(belief, self.view, self.expected.pose)
            doubtful = fit is None or fit.structure > (fit.overlap >= _SURE_OVERLAP)
            if (
                found
                and found[0] != pose
                and (fit is None or fit.structure or (found[1] > max(fit.landmarks, 1) and fit.things))
            ):
                return self._displaced(found[0])
            if pose is None or fit is None or doubtful or (fit.things > 2 and not fit.landmarks):
                self._diverge(POSE_SLIP, belief.pose[:2], "the view fits no one place on the map")
                ledger = self.ledger._replace(trials=(), blind_run=None)
                return Verdict(None, self._interaction_by_hand(), ledger, tuple(self.divergences))

        action = self._in_place() if pose == belief.pose else self._moved(pose, moves[pose])
        self._judge_surroundings(fit)
        shift = belief.shelved and align(belief.shelved, belief.chart)
        if shift:
            self._diverge(POSE_SLIP, (pose.x + shift[0], pose.y + shift[1]), "found again on the map")
            trials = tuple(t._replace(x=t.x + shift[0], y=t.y + shift[1]) for t in self.ledger.trials)
            self.ledger = self.ledger._replace(trials=trials, blind_run=None)
        return Verdict(pose, action, self.ledger, tuple(self.divergences), shift)

    def _predict(self, action: int) -> Outcome:
        belief = self.belief
        return predict(self.rules, belief.chart, belief.pose, belief.hand, action)

    def _diverge(self, kind: DivergenceKind, cell: tuple[int, int], detail: str) -> None:
        self.divergences.append(Divergence(kind, *cell, detail))

    def _moves(self) -> dict[Pose, int]:
        """The poses that one action can lead to, likeliest first, each with that action."""
        belief = self.belief
        moves = {self.expected.pose: LEFT if self.sent is None else self.sent}
        for action in (DONE, LEFT, RIGHT, FORWARD):
            moves.setdefault(self._predict(action).pose, action)
        if self.sent == FORWARD:
            for stride in range(1, MAX_STRIDE + 1):
                rules = rule_table((Rule(RuleKind.STRIDE, value=stride),))
                moves.setdefault(
                    predict(rules, belief.chart, belief.pose, belief.hand, FORWARD).pose, FORWARD
                )
        return {pose: action for pose, action in moves.items() if self.view.direction in (None, pose.heading)}

    def _fit(self, pose: Pose) -> Fit:
        return fit_at(self.belief, self.view, pose, pose == self.belief.pose)

    def _misfit(self, pose: Pose, fit: Fit) -> tuple[int, int]:
        changes = fit.things + (0 if self.balls_move else fit.balls)
        if pose != self.belief.pose:
            return fit.structure, changes + (self.hand != self.belief.hand)
        explained = (
            self._interaction() is not None or self._ball_in_the_way() or self.sent in (PICKUP, DROP, TOGGLE)
        )
        return fit.structure, changes + (not explained)

    def _ball_in_the_way(self) -> bool:
        return self.balls_move and BALL in (self.front >> 3, self.front_before >> 3)

    def _interaction(self) -> int | None:
        """The action that turns the front cell and the hand into what the view shows, by the rules."""
        hidden_hand = self.view.hand is None
        for action in (self.sent, DONE, PICKUP, DROP, TOGGLE):
            if action is None or action < PICKUP:
                continue
            front, hand = interact(self.rules, action, self.front_before, self.belief.hand)
            if action == TOGGLE and self.front_before >> 3 == BOX and self.front != self.front_before:
                front = self.front
            if front == self.front and (hand == self.hand or hidden_hand):
                return action
        return None

    def _interaction_by_hand(self) -> int:
        """With the front cell out of sight, only the hand tells what happened."""
        worked = self.sent in (PICKUP, DROP) and self.hand == self.expected.hand
        return self.sent if worked and self.sent is not None else DONE

    def _moved(self, pose: Pose, action: int) -> int:
        belief, ledger = self.belief, self.ledger
        if self.sent is not None and action != self.sent:
            self.ledger = bookkeeping.with_slip(ledger)
            self._diverge(
                POSE_SLIP, pose[:2], f"{ACTION_NAMES[action]} ran in place of {ACTION_NAMES[self.sent]}"
            )
        elif action == FORWARD:
            stride = abs(pose.x - belief.pose.x) + abs(pose.y - belief.pose.y)
            if pose != self._predict(FORWARD).pose:
                rule = Rule(RuleKind.STRIDE, value=stride)
                ledger = (
                    bookkeeping.with_rule(ledger, rule)
                    if stride > 1
                    else bookkeeping.without_rule(ledger, rule.kind)
                )
                self._diverge(CHANGED_EFFECT, pose[:2], f"a step covered {stride} cell{'s' * (stride > 1)}")
            if _is_blind(belief, self.view):
                self.ledger = bookkeeping.with_blind_step(ledger, belief.pose, pose, belief.step + 1)
            else:
                self.ledger = bookkeeping.with_success(
                    ledger, self.cell, FORWARD, self.front_before, belief.hand
                )
        if self.hand != belief.hand:
            self._diverge(CHANGED_EFFECT, pose[:2], f"the hand now holds {_held(self.hand)}")
        return action

    def _in_place(self) -> int:
        belief, sent, action = self.belief, self.sent, self._interaction()
        should_work = sent is not None and (
            self.expected.pose != belief.pose or self.expected.touched is not None
        )
        if sent is None:
            return DONE if action is None else action
        if action == sent:
            if should_work:
                self._worked(sent)
            return sent
        if action is not None and action != DONE:
            self.ledger = bookkeeping.with_slip(self.ledger)
            self._diverge(
                CHANGED_EFFECT, self.cell, f"{ACTION_NAMES[action]} ran in place of {ACTION_NAMES[sent]}"
            )
            return action
        if action == DONE and not should_work:
            return sent
        if sent in (LEFT, RIGHT):
            self.ledger = bookkeeping.with_slip(self.ledger)
            self._diverge(POSE_SLIP, belief.pose[:2], f"a {ACTION_NAMES[sent]} turn did not happen")
            return DONE
        if sent == FORWARD and self._ball_in_the_way():
            return DONE
        if action == DONE:
            self._failed(sent)
            return DONE
        return self._odd_effect(sent)

    def _worked(self, action: int) -> None:
        self.ledger = bookkeeping.with_success(
            self.ledger, self.cell, action, self.front_before, self.belief.hand
        )

    def _failed(self, action: int) -> None:
        self.ledger = bookkeeping.with_failure(
            self.ledger, self.cell, action, self.front_before, self.belief.hand
        )
        toggles = learned(self.ledger, RuleKind.TOGGLES)
        if not (
            action == TOGGLE
            and toggles
            and bookkeeping.failures_at(self.ledger, self.cell, action) < toggles.value
        ):
            self._diverge(
                BLOCKED,
                self.cell,
                f"{ACTION_NAMES[action]} did nothing at the {tile_name(self.front_before)}",
            )

    def _odd_effect(self, sent: int) -> int:
        """The front cell or the hand changed as no rule says. Returns the action that counts as done."""
        held, lock = self.belief.hand, self.front_before
        name = tile_name(lock)
        if sent == TOGGLE and lock >> 3 == LOCKED_DOOR and self.front >> 3 == OPEN_DOOR and held >> 3 == KEY:
            self._worked(TOGGLE)
            if self.expected.touched is None:
                self._set(Rule(RuleKind.KEY_OPENS, lock & 7, held & 7), held & 7 != lock & 7)
                self._diverge(CHANGED_EFFECT, self.cell, f"the {tile_name(held)} opened the {name}")
            used_up = self.hand == NOTHING
            if used_up != bool(learned(self.ledger, RuleKind.KEY_USED_UP)):
                self._set(Rule(RuleKind.KEY_USED_UP), used_up)
                self._diverge(
                    CHANGED_EFFECT, self.cell, f"unlocking the {name} {'took' if used_up else 'left'} the key"
                )
            return TOGGLE
        if sent not in (PICKUP, DROP, TOGGLE) or self._ball_in_the_way():
            self._diverge(
                WORLD_CHANGED,
                self.cell,
                f"the {name} is now {_shown(self.front)}, and the hand holds {_held(self.hand)}",
            )
            return DONE
        self._diverge(
            CHANGED_EFFECT,
            self.cell,
            f"{ACTION_NAMES[sent]} at the {name} left {_shown(self.front)} there"
            f" and {_held(self.hand)} in the hand",
        )
        if self.front != lock:
            return sent
        if self.expected.touched is not None:
            self.ledger = bookkeeping.with_failure(self.ledger, self.cell, sent, lock, held)
        return DONE

    def _set(self, rule: Rule, holds: bool) -> None:
        ledger = self.ledger
        self.ledger = (
            bookkeeping.with_rule(ledger, rule) if holds else bookkeeping.without_rule(ledger, *rule[:2])
        )

    def _judge_surroundings(self, fit: Fit) -> None:
        rolling = learned(self.ledger, RuleKind.BALLS_MOVE)
        if fit.structure or fit.things or (fit.balls and not rolling):
            chart = self.belief.chart
            cell = fit.i + chart.left, fit.j + chart.top
            self._diverge(WORLD_CHANGED, cell, f"the {tile_name(chart.at(*cell))} is now {_shown(fit.tile)}")
        if fit.balls_in_plain_sight or (fit.balls and self.balls_move and not rolling):
            if not rolling or rolling.value:
                self._set(Rule(RuleKind.BALLS_MOVE), True)
        elif rolling and fit.balls_at_rest:
            self._set(rolling._replace(value=rolling.value + 1), rolling.value + 1 < _BALLS_SETTLE)

    def _displaced(self, pose: Pose) -> Verdict:
        expected, run, forget_since = self.expected.pose, self.ledger.blind_run, None
        self._diverge(POSE_SLIP, pose[:2], f"the view fits {pose[:2]}, not {expected[:2]}")
        if run:
            dx, dy = AHEAD_X[run.heading], AHEAD_Y[run.heading]
            short = (expected.x - pose.x) * dx + (expected.y - pose.y) * dy
            if 0 < short <= run.length and (expected.x - short * dx, expected.y - short * dy) == pose[:2]:
                # The last steps of the run went nowhere, and what they seemed to show is not there.
                cell = run.x - (short - 1) * dx, run.y - (short - 1) * dy
                for _ in range(min(short, MAX_STRIDE)):
                    self.ledger = bookkeeping.with_failure(self.ledger, cell, FORWARD, NOTHING, NOTHING)
                forget_since = run.first_step
        ledger = self.ledger._replace(blind_run=None)
        return Verdict(pose, self._interaction_by_hand(), ledger, tuple(self.divergences), None, forget_since)


def _held(hand: int) -> str:
    return "nothing" if hand == NOTHING else f"the {tile_name(hand)}"


def _shown(tile: int) -> str:
    state = {OPEN_DOOR: "an open ", LOCKED_DOOR: "a locked "}.get(tile >> 3, "a ")
    return "empty" if tile == NOTHING else state + tile_name(tile)
