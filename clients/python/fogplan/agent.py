"""One agent, for one environment."""

from typing import Any, Self, Unpack

from fogplan.backend import RETRY_FOR, TIMEOUT, Backend, Embedded, connect
from fogplan.beliefs import checked
from fogplan.client import Client
from fogplan.observations import read_action, read_observation
from fogplan.options import AgentOptions, read_task
from fogplan_core.belief import Belief
from fogplan_core.errors import InvalidInput
from fogplan_core.goal import Goal
from fogplan_core.planning import Decision, Request
from fogplan_core.ports import Ranker
from fogplan_ranker.load import DEFAULT_RANKER
from fogplan_serving.tls import Tls


class Agent(Client):
    """Advises an action for each observation. Call `reset` whenever the environment resets."""

    def __init__(
        self, ranker: str | Ranker = DEFAULT_RANKER, monitor: bool = True, **options: Unpack[AgentOptions]
    ) -> None:
        self._begin(Embedded(ranker, monitor), options)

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
        agent._begin(connect(addresses, tls, timeout, retry_for, stream), options)
        return agent

    def _begin(self, backend: Backend, options: AgentOptions) -> None:
        self._backend = backend
        self._task = self._usual_task = read_task(**options)
        self._token: Belief | None = None

    def reset(
        self, goal: Goal | None = None, keep_rules: bool = False, *, mission: str | None = None
    ) -> None:
        """Start an episode. A `goal` or `mission` holds for this episode alone.

        With `keep_rules`, the rules that the monitor has learned carry over.
        """
        self._task = self._next_task(self._task, self._token, goal, mission, keep_rules)
        self._token = None

    def act(self, obs: Any, executed_action: int | None = None) -> Decision:
        """Decide on MiniGrid's observation. `executed_action` is what led to it, if not the advised one.

        A call that raises changes nothing, so it can be made again.
        """
        task, token = self._task, self._token
        observation = read_observation(obs, task.mission, token is None)
        if executed_action is not None:
            executed_action = read_action(executed_action)
        (answer,) = self._backend.plan((Request(observation, token, executed_action, task.options),))
        if isinstance(answer, InvalidInput):
            raise answer
        decision, self._token = answer
        return decision

    @property
    def belief(self) -> Belief | None:
        """The episode's whole state; None before its first step. Assign one to resume or fork."""
        return None if self._token is None else self._backend.opened(self._token)

    @belief.setter
    def belief(self, belief: Belief | None) -> None:
        self._token = checked(belief)
