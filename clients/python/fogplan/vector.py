"""Many agents in one pass, for vector environments."""

from collections.abc import Sequence
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fogplan.backend import RETRY_FOR, TIMEOUT, Backend, Embedded, connect
from fogplan.batches import BatchReader
from fogplan.client import Client
from fogplan.observations import whole_number
from fogplan.options import AgentOptions
from fogplan_core.belief import Belief
from fogplan_core.belief.slot import CUT_SHORT, GOES_ON, LOST, MAYBE_ENDED, REWARDED, WON
from fogplan_core.errors import InvalidInput
from fogplan_core.goal import Goal
from fogplan_core.inputs import ENDED, OUTCOME, SKIP
from fogplan_core.planning import Decision
from fogplan_core.ports import Ranker
from fogplan_core.world.model import World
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
        *,
        threads: int | None = None,
        **options: Unpack[AgentOptions],
    ) -> None:
        """A large batch is shared between `threads`, by default one for each core that may be used."""
        n, threads = (
            whole_number("n", n, 1, _MOST_SLOTS),
            None if threads is None else whole_number("threads", threads, 1, 1024),
        )
        self._begin(Embedded(n, ranker, monitor, threads), n, options)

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
        agents, n = cls.__new__(cls), whole_number("n", n, 1, _MOST_SLOTS)
        agents._begin(connect(n, addresses, tls, timeout, retry_for, False), n, options)
        return agents

    def _begin(self, backend: Backend, size: int, options: AgentOptions) -> None:
        super()._begin(backend, size, options)
        self.n, self._reader, self._unknown = size, BatchReader(size), set(range(size))
        # Slots whose next observation is their episode's last, and whether each keeps its rules.
        self._ending: dict[int, bool] = {}
        # Slots whose next observation may be either that or the next episode's first.
        self._ended = np.zeros(size, np.int32)
        self._told: set[int] = set()  # slots whose end has been given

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
                self._tasks[slot], self._texts[slot] = self._next_task(slot, None, None, keep_rules), None
                self._ended[slot] = True
                self._unknown.add(slot)
        elif name == "nextstep":
            for slot in self._slots(ended):
                # The last observation comes again, and must not count twice.
                if slot in self._told:
                    self._reset(slot, None, None, keep_rules)
                self._ending[slot] = keep_rules
        elif name in ("samestep", "disabled"):
            self.reset(ended, keep_rules=keep_rules)
        else:
            raise InvalidInput("mode", f"{mode!r} is not one of Gymnasium's autoreset modes")

    def act(
        self, obs: Any, executed_actions: Any = None, *, reward: ArrayLike | None = None
    ) -> Sequence[Decision]:
        """A decision for each slot. A call that raises changes no slot."""
        outcomes = (
            np.zeros(self.n, np.int32)
            if reward is None
            else np.where(self._rewarded(reward), REWARDED, GOES_ON)
        )
        for slot in self._ending:
            ending = WON if outcomes[slot] == REWARDED else MAYBE_ENDED
            outcomes[slot] = ending if self._texts[slot] is not None else CUT_SHORT
        decisions = self._step(obs, executed_actions, self._ended, outcomes)
        self._ended[:] = False
        for slot, keep_rules in list(self._ending.items()):
            self._reset(slot, None, None, keep_rules)
        return decisions

    def end_episode(
        self,
        obs: Any,
        reward: ArrayLike,
        terminated: ArrayLike,
        truncated: ArrayLike | None = None,
        executed_actions: Any = None,
    ) -> None:
        """As `Agent.end_episode`, for the slots that are `terminated` or `truncated` and no others."""
        over, outcomes = np.full(self.n, SKIP, np.int32), np.full(self.n, CUT_SHORT)
        slots = self._slots(terminated)
        outcomes[slots] = np.where(self._rewarded(reward), WON, LOST)[slots]
        over[slots + ([] if truncated is None else self._slots(truncated))] = False
        if (over != SKIP).any():
            self._step(obs, executed_actions, over, outcomes)
            self._told.update(np.flatnonzero(over != SKIP).tolist())

    def _step(
        self, obs: Any, executed: Any, ended: NDArray[np.int32], outcomes: NDArray[Any]
    ) -> Sequence[Decision]:
        reader, tasks, texts = self._reader, self._tasks, self._texts
        executed = self._sampler.drawn if executed is None and self._sampler else executed
        images, missions = reader.read(obs, executed, tasks, list(self._unknown))
        reader.inputs[:, ENDED], reader.inputs[:, OUTCOME] = ended, outcomes
        new = {slot: text for slot, text in missions.items() if text != texts[slot]}
        changes = {slot: (text, tasks[slot].options) for slot, text in new.items() if ended[slot] != SKIP}
        decisions = self._backend.step(reader.inputs.tobytes(), images, changes)
        reader.commit()
        for slot, (text, _) in changes.items():
            texts[slot] = text
        self._unknown = new.keys() - changes.keys()
        if self._sampler:
            return [
                each if ended[slot] == SKIP else self._vary(slot, each) for slot, each in enumerate(decisions)
            ]
        return decisions

    @property
    def beliefs(self) -> tuple[Belief | None, ...]:
        """Each slot's `Agent.belief`. Assign `n` of them to resume."""
        return tuple(map(self._backend.belief, range(self.n)))

    @beliefs.setter
    def beliefs(self, beliefs: Sequence[Belief | None]) -> None:
        if len(beliefs) != self.n:
            raise InvalidInput("beliefs", f"{len(beliefs)} for {self.n} slots")
        self._assign(list(beliefs))
        self._ending, self._ended[:], self._unknown = {}, False, set(range(self.n))

    @property
    def worlds(self) -> tuple[World, ...]:
        """Each slot's `Agent.world`."""
        return tuple(map(self._world, range(self.n)))

    def _reset(self, slot: int, goal: Goal | None, mission: str | None, keep_rules: bool) -> None:
        super()._reset(slot, goal, mission, keep_rules)
        self._ended[slot] = False
        self._ending.pop(slot, None)
        self._told.discard(slot)
        self._unknown.add(slot)

    def _rewarded(self, reward: ArrayLike) -> NDArray[np.bool_]:
        rewards = np.asarray(reward)
        if rewards.shape != (self.n,) or rewards.dtype.kind not in "biuf":
            raise InvalidInput("reward", f"expected {self.n} numbers, one for each slot")
        return rewards > 0

    def _slots(self, mask: ArrayLike) -> list[int]:
        flags = np.asarray(mask)
        if flags.shape != (self.n,) or (flags.dtype != bool and not np.isin(flags, (0, 1)).all()):
            raise InvalidInput("mask", f"expected {self.n} booleans, one for each slot")
        slots: list[int] = np.flatnonzero(flags).tolist()
        return slots


def action_array(decisions: Sequence[Decision]) -> NDArray[np.int64]:
    """For `envs.step`. An abstention becomes the most harmless action, which in MiniGrid is a left turn."""
    if read_at_once := getattr(decisions, "actions", None):
        actions: NDArray[np.int64] = read_at_once()
        return actions
    return np.array(
        [each.idle_action if each.action is None else each.action for each in decisions], np.int64
    )
