"""One request on its way through the planner's phases."""

from fogplan_core.actions import DONE, DROP, FORWARD, LEFT, PICKUP, RIGHT
from fogplan_core.belief import OWES_DONE, Belief, Boundary, Headway, Plan, Pose, Purpose, Subgoal
from fogplan_core.deadline import Deadline
from fogplan_core.errors import InvalidInput
from fogplan_core.goal import Goal
from fogplan_core.ledger import Divergence, DivergenceKind
from fogplan_core.limits import MAX_NODE_BUDGET, MAX_STEP
from fogplan_core.planning import Abstention, Decision, Ranked, ReplanCause, Request, Response
from fogplan_core.ports import RankQuery, Scores, Verdict
from fogplan_core.rules import balls_may_move, predict, rule_table
from fogplan_core.view import read_view
from fogplan_planner import boundary, reasons, watchdog
from fogplan_planner.clauses import MATCH, REACH, SAY_DONE, agenda_for
from fogplan_planner.doubt import is_look_due, look_round, step_is_in_doubt, wait
from fogplan_planner.gate import Change, Gate, keep_to_the_lookout
from fogplan_planner.guard import refusal
from fogplan_planner.loosening import loosened
from fogplan_planner.merge import CHANGED, NEW_CELLS, NEW_WANTED
from fogplan_planner.mission import compile_mission
from fogplan_planner.strategy import Planning, Replan
from fogplan_planner.survey import BudgetSpent, Effort
from fogplan_planner.update import first_belief, next_belief, with_map_begun_again

_NO_PLAN = Plan()
_FIRST_CHANGE = Change(0, False, False, False)
_NEW_EPISODE = Divergence(DivergenceKind.POSE_SLIP, 0, 0, "a new episode has begun")


def _mission_and_goal(request: Request, afresh: bool = False) -> tuple[str, Goal]:
    """A goal that the caller once sent stands. One from text stands until other text comes."""
    (_, _, text), old, _, options, _ = request
    if options.goal is not None:
        return "", options.goal
    if old is not None and old.goal.stages and (text == old.mission or not text or not old.mission):
        return old.mission, compile_mission(old.mission) if afresh and old.mission else old.goal
    return text, compile_mission(text)


class Step:
    belief: Belief
    _change = _FIRST_CHANGE
    _divergences: tuple[Divergence, ...] = ()
    _plan = _NO_PLAN
    _cause: ReplanCause | None = None
    _abstention: tuple[Abstention, str] | None = None
    _effort: Effort | None = None
    _ranker, _fell_back = "", False
    _ranked: Ranked | None = None
    _last: tuple[Belief, Verdict] | None = None  # with a monitor: the belief before, and its verdict
    _remark = ""
    _replan: Replan
    _planning: Planning

    def __init__(self, index: int, request: Request, base_rules: tuple[int, ...]) -> None:
        """Raises InvalidInput for a request that cannot be answered."""
        observation, old, executed, options, _ = request
        self.index, self._request, self._base_rules = index, request, base_rules
        self.continues = old is not None
        self.view = read_view(observation, options.tile_types)
        if not 1 <= options.node_budget <= MAX_NODE_BUDGET:
            raise InvalidInput("node_budget", f"{options.node_budget} is not from 1 to {MAX_NODE_BUDGET}")
        if executed is not None and not LEFT <= executed <= DONE:
            raise InvalidInput("executed_action", f"{executed} is not from {LEFT} to {DONE}")
        if old is not None and old.step >= MAX_STEP:
            raise InvalidInput("belief.step", f"an episode may not pass {MAX_STEP} steps")
        self.sent = executed if executed is not None or old is None else old.advised

        self._mission, self._goal = _mission_and_goal(request)

    def observe(self, verdict: Verdict | None) -> None:
        """Merge the view into the belief. Without a verdict, the last action is taken on trust."""
        _, old, _, options, ended = self._request
        goal = self._goal
        self._agenda = agenda = agenda_for(goal, options.done_actions)
        if old is None:
            return self._begin()
        monitored, verdict = verdict is not None, verdict or self._dead_reckon(old)
        as_predicted = monitored and self.sent is not None and not verdict.divergences
        if (ended or old.boundary or not as_predicted) and self._is_new_episode(old):
            self._divergences = () if ended or old.boundary else (_NEW_EPISODE,)
            return self._begin()

        if goal is not old.goal and goal != old.goal:
            old = old._replace(
                mission=self._mission,
                goal=goal,
                progress=0,
                destroyed=0,
                plan=_NO_PLAN,
                dones=0,
                headway=Headway(),
            )
        rules = rule_table(verdict.ledger.rules, self._base_rules)
        belief, news = next_belief(old, self.sent, verdict, self.view, agenda, rules, options.done_actions)
        if monitored:
            self._last = old, verdict
            if (headway := watchdog.after_step(old, belief, self.sent, verdict)) is not belief.headway:
                belief = belief._replace(headway=headway)
        self.belief = belief._replace(boundary=Boundary.SURELY) if ended else belief
        self._divergences = verdict.divergences
        if old.plan.subgoal.purpose == Purpose.GIVE_UP:
            news |= CHANGED * (belief.pose[:2] != old.pose[:2] or PICKUP <= verdict.action < DONE)
        elif verdict.action != self.sent:
            # A moving ball or a stiff door may stop an action without contradicting any rule.
            news |= CHANGED
        progressed = belief.progress != old.progress
        self._change = Change(news, progressed, bool(verdict.divergences), self.sent != old.advised)
        return None

    def _begin(self) -> None:
        _, old, _, options, ended = self._request
        if old is not None:
            self._mission, self._goal = _mission_and_goal(self._request, afresh=True)
            self._agenda = agenda_for(self._goal, options.done_actions)
        self.belief = first_belief(self.view, self._mission, self._goal, self._agenda, options.rules)
        if ended:
            self.belief = self.belief._replace(boundary=Boundary.MAYBE)

    def _is_new_episode(self, old: Belief) -> bool:
        """The last action should have ended the episode, and the view does not follow from it."""
        agenda = agenda_for(old.goal, self._request.options.done_actions)
        rules, sent = rule_table(old.ledger.rules, self._base_rules), self.sent
        renamed = self._mission != old.mission
        # Any action may have run in place of the one sent. After an abstention, callers turn or wait.
        actions = (LEFT, RIGHT, DONE) if sent is None else (sent,) if self._request.ended else range(DONE + 1)
        if self._request.ended:
            return renamed or not boundary.follows(old, actions, self.view, agenda, rules)
        over = renamed or boundary.may_be_over(old, sent, agenda, rules)
        return over and not boundary.follows(old, actions, self.view, agenda, rules)

    def _dead_reckon(self, old: Belief) -> Verdict:
        direction, action = self.view.direction, self.sent
        if action is None:
            action = (
                LEFT if direction is None else (DONE, RIGHT, DONE, LEFT)[(direction - old.pose.heading) % 4]
            )
        pose = predict(
            rule_table(old.ledger.rules, self._base_rules), old.chart, old.pose, old.hand, action
        ).pose
        return Verdict(pose if direction is None else Pose(pose.x, pose.y, direction), action, old.ledger)

    def decide(self, gate: Gate, deadline: Deadline) -> RankQuery | None:
        """Keep the cached plan or search for another. Returns candidates if they need scores first."""
        belief, agenda = self.belief, self._agenda
        if belief.signs & OWES_DONE:
            self._plan = Plan(bytes([DONE]), Subgoal(Purpose.CONFIRM), belief.pose)
        elif not agenda.complete:
            self._abstention = Abstention.NO_GOAL, "no goal: the mission is empty"
        elif belief.progress == agenda.complete:
            self._conclude()
        elif belief.plan.subgoal.purpose == Purpose.GIVE_UP and not self._has_new_hope():
            self._give_up(belief.plan.failed_budget)
        elif not self._divergences and not self._change.news & NEW_WANTED and is_look_due(belief):
            self.belief, self._plan = look_round(belief)
        elif (cause := gate(belief, self._change)) is None:
            actions, subgoal, end, _ = belief.plan
            self._plan = Plan(actions[1:], subgoal, end)
        else:
            deadline.check()
            self._cause, self._effort = cause, Effort(self._request.options.node_budget, deadline)
            if self._last:
                self.belief = watchdog.before_replan(self._last[0], belief, self.sent, self._last[1])
            if not self.belief.headway.stalled:
                return self._search(self._effort)
            self._give_up(0)
        return None

    def _search(self, effort: Effort) -> RankQuery | None:
        rules = rule_table(self.belief.ledger.rules, self._base_rules)
        self._replan = Replan(self.belief, self._agenda, rules, effort)
        self._planning = self._replan.run()
        return self._continue(None)

    def _conclude(self) -> None:
        """The goal is met and the episode goes on. A level in BabyAI's language may be waiting for `done`."""
        agenda, options = self._agenda, self._request.options
        may_want_done = self._mission and not options.done_actions and agenda.verbs.isdisjoint((REACH, MATCH))
        self._remark = f"; {reasons.DONE_OPTION}" if may_want_done else ""
        if may_want_done and self._change.progressed and not agenda.flags & SAY_DONE:
            self._plan = Plan(bytes([DONE]), Subgoal(Purpose.CONFIRM), self.belief.pose)
        else:
            self._abstention = Abstention.GOAL_MET, "the goal is met"

    def resume(self, query: RankQuery, scores: Scores, ranker: str, fell_back: bool) -> RankQuery | None:
        self._ranker, self._fell_back = ranker, self._fell_back or fell_back
        if self._request.options.explain:
            self._ranked = Ranked(query.candidates, scores)
        return self._continue(keep_to_the_lookout(self.belief, self._change, query.candidates, scores))

    def _continue(self, scores: Scores | None) -> RankQuery | None:
        plan = None
        try:
            return next(self._planning) if scores is None else self._planning.send(scores)
        except StopIteration as finished:
            plan, spent = finished.value, False
        except BudgetSpent:
            spent = True
        self.belief, effort = self._replan.belief, self._effort
        if plan:
            plan = watchdog.round_the_other_way(self.belief, plan) if self.belief.ledger.trials else plan
            self._plan = self._with_quiet_done(plan) if self._request.options.done_actions else plan
        elif effort and not spent and self.belief.ledger.jolted:
            self.belief = with_map_begun_again(self.belief)
            return self._search(effort)
        elif effort and not spent and (goal := loosened(self.belief, self._agenda)):
            self.belief = self.belief._replace(goal=goal)
            self._agenda = agenda_for(goal, self._request.options.done_actions)
            return self._search(effort)
        else:
            self._give_up(effort.budget if effort and (spent or effort.gave_up) else 0)
        return None

    def _with_quiet_done(self, plan: Plan) -> Plan:
        """Where `done` has a meaning, a drop onto an occupied cell is the action that does nothing."""
        actions = plan.actions.replace(bytes([DONE]), bytes([DROP]))
        if self.sent == DONE and plan.actions[0] == DROP:
            # The level sees what is in the hand only on an action other than `done`.
            actions = bytes([PICKUP]) + actions
        return plan._replace(actions=actions)

    def _has_new_hope(self) -> bool:
        """Whether a search that has failed might end otherwise now."""
        more_nodes = 0 < self.belief.plan.failed_budget < self._request.options.node_budget
        return more_nodes or bool(self._change.news & (NEW_CELLS | CHANGED))

    def _give_up(self, failed_budget: int) -> None:
        self._plan = Plan(subgoal=Subgoal(Purpose.GIVE_UP), failed_budget=failed_budget)
        if failed_budget:
            self._abstention = Abstention.BUDGET_SPENT, f"budget spent: no plan within {failed_budget} nodes"
        elif self.belief.headway.stalled:
            self._abstention = reasons.stall(self.belief)
        else:
            self._abstention = reasons.dead_end(self.belief, self._agenda)

    def respond(self) -> Response:
        belief, plan, abstention, view = self.belief, self._plan, self._abstention, self.view
        if plan.actions:
            if plan.actions[0] == FORWARD and balls_may_move(belief) and step_is_in_doubt(*view[:3]):
                plan = wait(belief)
            if refused := refusal(view, plan.actions[0]):
                plan, abstention = _NO_PLAN, (Abstention.GUARD_REFUSED, f"the guard refused {refused}")
        rules = belief.ledger.rules
        reason = reasons.with_rules(abstention[1], rules) if abstention else reasons.aim(plan.subgoal, rules)
        decision = Decision(
            None if abstention else plan.actions[0],
            reason + self._remark,
            tuple(plan.actions),
            plan.subgoal,
            self._effort.spent if self._effort else 0,
            self._cause,
            abstention and abstention[0],
            self._divergences,
            self._ranker,
            self._fell_back,
            self._ranked,
        )
        return Response(decision, belief.with_plan(plan))
