"""One agent, for one environment."""

import math
from collections.abc import Mapping
from copy import copy
from typing import Any, Self, Unpack

from fogplan.backend import RETRY_FOR, TIMEOUT, Embedded, connect
from fogplan.client import Client
from fogplan.last_step import LastStep
from fogplan.observations import read_action, read_observation, read_reward
from fogplan.options import AgentOptions, WorldSource
from fogplan.rewards import RewardHistory
from fogplan.success import stated_verdict
from fogplan_core.belief import Belief
from fogplan_core.counters import pack_counters
from fogplan_core.errors import InvalidInput
from fogplan_core.goal import Goal
from fogplan_core.inputs import COUNTER_BYTES, CUT_SHORT, GOES_ON, INPUT, PREVIEW, REWARDED
from fogplan_core.limits import MAX_REWARD
from fogplan_core.planning import Decision, Response
from fogplan_core.ports import Ranker
from fogplan_core.world.model import World
from fogplan_core.world.rows import Row
from fogplan_ranker.load import DEFAULT_RANKER
from fogplan_serving.tls import Tls


class Agent(Client):
    """Advises an action for each observation. Call `reset` whenever the environment resets."""

    def __init__(
        self, ranker: str | Ranker = DEFAULT_RANKER, monitor: bool = True, **options: Unpack[AgentOptions]
    ) -> None:
        self._begin(Embedded(1, ranker, monitor), 1, options)

    @classmethod
    def connect(
        cls,
        addresses: str,
        *,
        tls: Tls | None = None,
        timeout: float = TIMEOUT,
        retry_for: float = RETRY_FOR,
        stream: bool = False,
        **options: Unpack[AgentOptions],
    ) -> Self:
        """An agent that plans on the servers at `host:port[,host:port...]`, which it first calls in `act`.

        Each call may take `timeout` seconds, and is repeated for `retry_for` while no server takes it.
        `tls` defaults to the FOGPLAN_TLS_* variables. With `stream`, the steps share one PlanStream.
        """
        agent = cls.__new__(cls)
        agent._begin(connect(1, addresses, tls, timeout, retry_for, stream), 1, options)
        return agent

    def reset(
        self,
        goal: Goal | None = None,
        keep_rules: bool = False,
        *,
        mission: str | None = None,
        world: WorldSource | None = None,
    ) -> None:
        """Start an episode. A `goal`, `mission` or `world` holds for this episode alone.

        With `keep_rules`, all that the monitor has learned carries over.
        """
        self._reset(0, goal, mission, keep_rules, self._read_world(world))

    def act(self, obs: Any, executed_action: int | None = None, *, reward: float | None = None) -> Decision:
        """Decide on an observation. `executed_action` is what led to it, if not the advised one.

        A call that raises changes nothing, so it can be made again.
        """
        mark = self._mark()
        try:
            if reward is None:
                decision = self._step(obs, executed_action, GOES_ON)
            else:
                # No step led to an episode's first observation, so its reward is a placeholder.
                paid, history, is_first = read_reward(reward), self._history(0), self._missions[0] is None
                outcome = REWARDED if history.bonus(paid) > 0 else GOES_ON
                decision = self._step(obs, executed_action, outcome, reward=paid)
                if not is_first:
                    history.add(paid)
            return self._resample(0, decision) if self._sampler else decision
        except BaseException:
            self._undo(mark)
            raise

    def end_episode(
        self,
        obs: Any,
        reward: float,
        terminated: bool,
        executed_action: int | None = None,
        *,
        success: bool | None = None,
        info: Mapping[str, Any] | None = None,
    ) -> bool | None:
        """Give an episode's last observation and how it ended, which teach what wins and what kills.

        Returns whether it was won: by `success`, or else by the last step's `info`, or else by inference.
        None means that it cannot be told, and then no ending is added to `world`.
        """
        if self._missions[0] is None and self.belief is None:
            raise InvalidInput("end_episode", "no episode has begun: call act first")
        paid, won = read_reward(reward), stated_verdict(success, info)
        mark = self._mark()
        try:
            if won is None:
                won = self._infer(0, self.review(obs, executed_action), paid, bool(terminated))
            decision = self._step(
                obs, executed_action, self._outcome(0, won, paid, bool(terminated)), reward=paid
            )
            if self._sampler:
                self._resample(0, decision)
            return won
        except BaseException:
            self._undo(mark)
            raise

    def review(self, obs: Any, executed_action: int | None = None) -> LastStep:
        """What the agent makes of the step to `obs`, taken as the episode's last. The belief is unchanged."""
        executed = self._executed(executed_action)
        return self._review({0: executed}, lambda: self._step(obs, executed, CUT_SHORT, PREVIEW))[0]

    def preview(self, obs: Any, executed_action: int | None = None) -> Response:
        """The decision and the belief for `obs`, taken as the episode's last. The agent is unchanged."""
        with self._undone():
            decision, belief = self._step(obs, executed_action, CUT_SHORT, PREVIEW), self.belief
        assert belief is not None
        return Response(decision, belief)

    def _executed(self, action: Any) -> int | None:
        if action is None and self._sampler:
            action = self._sampler.drawn[0]
        return None if action is None else read_action(action)

    def _step(
        self, obs: Any, executed_action: Any, outcome: int, ended: int = 0, reward: float = math.nan
    ) -> Decision:
        task, known = self._tasks[0], self._missions[0]
        if known is None or self._converts:
            raw, obs = obs, self.observe(obs)
            self._converts = obs is not raw
        image, direction, text, shown = read_observation(
            obs, task.mission, known is None, task.default_mission
        )
        counters = b"" if shown is None else pack_counters(shown, task.options.world)
        action = None if executed_action is None and not self._sampler else self._executed(executed_action)
        executed = -1 if action is None else action
        (width, height, channels), direction = image.shape, -1 if direction is None else direction
        count, paid = len(counters) // COUNTER_BYTES, reward if abs(reward) <= MAX_REWARD else math.nan
        inputs = INPUT.pack(0, width, height, channels, direction, executed, ended, outcome, count, paid)
        changes = {} if text == known else {0: (text, task.options_to_send())}
        decisions = self.layout_check.step(
            self._backend, self._tasks, inputs, image.tobytes() + counters, changes
        )
        self._missions[0] = text
        return decisions[0]

    @property
    def belief(self) -> Belief | None:
        """The episode's whole state; None before its first step. Assign one to resume or fork."""
        return self._backend.belief(0)

    @belief.setter
    def belief(self, belief: Belief | None) -> None:
        self._assign([belief])

    @property
    def is_remote(self) -> bool:
        """Whether it plans on servers."""
        return not isinstance(self._backend, Embedded)

    @property
    def reward_history(self) -> RewardHistory:
        """Statistics of the rewards given since the last `reset` without `keep_rules`."""
        return copy(self._rewards.get(0, RewardHistory()))

    @property
    def learned_rules(self) -> tuple[Row, ...]:
        """The learned rows that are in `world`: the ledger's, less any that rest on a presumed loss."""
        return self._confirmed_rules(0)

    @property
    def world(self) -> World:
        """What was declared and what has been learned, together."""
        return self._world(0)
