"""Many agents in one pass, for Gymnasium's vector environments."""

from collections.abc import Sequence
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fogplan.backend import RETRY_FOR, TIMEOUT, Backend, Embedded, connect
from fogplan.beliefs import checked
from fogplan.client import Client
from fogplan.observations import read_actions, read_observations, whole_number
from fogplan.options import AgentOptions, read_task
from fogplan_core.actions import LEFT
from fogplan_core.belief import Belief
from fogplan_core.errors import InvalidInput
from fogplan_core.goal import Goal
from fogplan_core.planning import Decision, Request
from fogplan_core.ports import Ranker
from fogplan_ranker.load import DEFAULT_RANKER
from fogplan_serving.tls import Tls

_MOST_SLOTS = 1 << 20


class VectorAgent(Client):
    """`n` agents, which give the same actions as `n` separate ones."""

    def __init__(
        self,
        n: int,
        ranker: str | Ranker = DEFAULT_RANKER,
        monitor: bool = True,
        **options: Unpack[AgentOptions],
    ) -> None:
        self._begin(Embedded(ranker, monitor), n, options)

    @classmethod
    def connect(
        cls,
        addresses: str,
        n: int,
        *,
        tls: Tls | None = None,
        timeout: float = TIMEOUT,
        retry_for: float = RETRY_FOR,
        **options: Unpack[AgentOptions],
    ) -> Self:
        """As `Agent.connect`. Each `act` is one PlanBatch call, or several if it is too large for one."""
        agents = cls.__new__(cls)
        agents._begin(connect(addresses, tls, timeout, retry_for, False), n, options)
        return agents

    def _begin(self, backend: Backend, n: int, options: AgentOptions) -> None:
        self._backend, self._usual_task = backend, read_task(**options)
        self.n = whole_number("n", n, 1, _MOST_SLOTS)
        self._tasks = [self._usual_task] * self.n
        self._tokens: list[Belief | None] = [None] * self.n
        # Slots whose next observation is their episode's last, and whether each keeps its rules.
        self._ending: dict[int, bool] = {}
        # Slots whose next observation may be either that or the next episode's first.
        self._ended = [False] * self.n

    def reset(
        self,
        mask: ArrayLike | None = None,
        goal: Goal | None = None,
        keep_rules: bool = False,
        *,
        mission: str | None = None,
    ) -> None:
        """As `Agent.reset`, for the slots where `mask` is true, or for all."""
        for slot in range(self.n) if mask is None else self._slots(mask):
            self._reset(slot, goal, mission, keep_rules)

    def finish(self, ended: ArrayLike, mode: Any = None, keep_rules: bool = False) -> None:
        """Call after each step with `terminated | truncated` and `envs.metadata["autoreset_mode"]`.

        It resets each slot when that mode starts its next episode. Without a mode, as under
        stable-baselines3, a slot's next observation is its last if it follows from the last action.
        """
        name = "".join(filter(str.isalpha, str(getattr(mode, "value", mode)))).lower()
        if mode is None:
            for slot in self._slots(ended):
                self._tasks[slot] = self._next_task(
                    self._tasks[slot], self._tokens[slot], None, None, keep_rules
                )
                self._ended[slot] = True
        elif name == "nextstep":
            self._ending.update(dict.fromkeys(self._slots(ended), keep_rules))
        elif name in ("samestep", "disabled"):
            self.reset(ended, keep_rules=keep_rules)
        else:
            raise InvalidInput("mode", f"{mode!r} is not one of Gymnasium's autoreset modes")

    def act(self, obs: Any, executed_actions: Any = None) -> list[Decision]:
        """A decision for each slot. A call that raises changes no slot."""
        tasks, tokens = self._tasks, self._tokens
        rows = zip(
            read_observations(obs, [task.mission for task in tasks], tokens),
            tokens,
            read_actions(executed_actions, self.n),
            [task.options for task in tasks],
            self._ended,
            strict=True,
        )
        answers: list[Any] = self._backend.plan([tuple.__new__(Request, row) for row in rows])
        for slot, answer in enumerate(answers):
            if isinstance(answer, InvalidInput):
                raise InvalidInput(answer.field, f"{answer.problem} (in slot {slot})")
        self._tokens, self._ended = [belief for _, belief in answers], [False] * self.n
        for slot, keep_rules in list(self._ending.items()):
            self._reset(slot, None, None, keep_rules)
        return [decision for decision, _ in answers]

    @property
    def beliefs(self) -> tuple[Belief | None, ...]:
        """Each slot's `Agent.belief`. Assign `n` of them to resume."""
        return tuple(None if token is None else self._backend.opened(token) for token in self._tokens)

    @beliefs.setter
    def beliefs(self, beliefs: Sequence[Belief | None]) -> None:
        if len(beliefs) != self.n:
            raise InvalidInput("beliefs", f"{len(beliefs)} for {self.n} slots")
        self._tokens, self._ending = [checked(belief) for belief in beliefs], {}
        self._ended = [False] * self.n

    def _reset(self, slot: int, goal: Goal | None, mission: str | None, keep_rules: bool) -> None:
        self._tasks[slot] = self._next_task(self._tasks[slot], self._tokens[slot], goal, mission, keep_rules)
        self._tokens[slot], self._ended[slot] = None, False
        self._ending.pop(slot, None)

    def _slots(self, mask: ArrayLike) -> list[int]:
        flags = np.asarray(mask)
        if flags.shape != (self.n,) or (flags.dtype != bool and not np.isin(flags, (0, 1)).all()):
            raise InvalidInput("mask", f"expected {self.n} booleans, one for each slot")
        slots: list[int] = np.flatnonzero(flags).tolist()
        return slots


def action_array(decisions: Sequence[Decision]) -> NDArray[np.int64]:
    """For `envs.step`. An abstention becomes a left turn, the one action that is harmless everywhere."""
    return np.array(
        [LEFT if decision.action is None else decision.action for decision in decisions], np.int64
    )
