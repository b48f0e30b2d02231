"""Many agents in one pass, for vector environments."""

from collections.abc import Mapping, Sequence
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fogplan.backend import RETRY_FOR, TIMEOUT, Backend, Embedded, connect
from fogplan.batches import BatchReader
from fogplan.client import Client
from fogplan.last_step import LastStep
from fogplan.observations import whole_number
from fogplan.options import AgentOptions, WorldSource
from fogplan.rows import OrderCheck, RowMapping
from fogplan.success import INFO_KEYS, stated_verdict
from fogplan_core.belief import Belief
from fogplan_core.errors import InvalidInput
from fogplan_core.goal import Goal
from fogplan_core.inputs import CUT_SHORT, ENDED, EXECUTED, MAYBE_ENDED, OUTCOME, PREVIEW, REWARDED, SKIP, WON
from fogplan_core.planning import Decision
from fogplan_core.ports import Ranker
from fogplan_core.world.model import World
from fogplan_ranker.load import DEFAULT_RANKER
from fogplan_serving.tls import Tls

_MAX_SLOTS = 1 << 20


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
            whole_number("n", n, 1, _MAX_SLOTS),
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
        agents, n = cls.__new__(cls), whole_number("n", n, 1, _MAX_SLOTS)
        agents._begin(connect(n, addresses, tls, timeout, retry_for, False), n, options)
        return agents

    def _begin(self, backend: Backend, size: int, options: AgentOptions) -> None:
        super()._begin(backend, size, options)
        self.n, self._reader, self._unsent_missions = size, BatchReader(size), set(range(size))
        # Slots whose next observation is their episode's last, and whether each keeps its rules.
        self._ending: dict[int, bool] = {}
        # Slots whose next observation may be either that or the next episode's first.
        self._ended = np.zeros(size, np.int32)
        self._end_reported: set[int] = set()  # slots for which `end_episode` was called
        self._order_check = OrderCheck(size)

    def reset(
        self,
        mask: ArrayLike | None = None,
        goal: Goal | None = None,
        keep_rules: bool = False,
        *,
        mission: str | None = None,
        world: WorldSource | None = None,
        env_ids: ArrayLike | None = None,
    ) -> None:
        """As `Agent.reset`, for the rows where `mask` is true, or for all. `env_ids` is as for `act`."""
        rows, own = self._rows(env_ids), self._read_world(world)
        self._converts |= own is not None  # its encoding may have entries, whichever slot it is for
        for slot in self._slots(mask, rows) if mask is not None else rows.slots if rows else range(self.n):
            self._reset(slot, goal, mission, keep_rules, own)

    def finish(
        self,
        ended: ArrayLike,
        mode: Any = None,
        keep_rules: bool = False,
        *,
        env_ids: ArrayLike | None = None,
    ) -> None:
        """Call after each step with `terminated | truncated` and `envs.metadata["autoreset_mode"]`.

        It resets each slot when that mode starts its next episode. Without a mode, as under
        stable-baselines3, a slot's next observation is its last if it follows from the last action.
        `env_ids` is as for `act`.
        """
        name = "".join(filter(str.isalpha, str(getattr(mode, "value", mode)))).lower()
        if mode is None:
            for slot in self._slots(ended, self._rows(env_ids)):
                self._tasks[slot], self._missions[slot] = self._next_task(slot, None, None, keep_rules), None
                self._ended[slot] = True
                self._unsent_missions.add(slot)
        elif name == "nextstep":
            for slot in self._slots(ended, self._rows(env_ids)):
                # The last observation comes again, and must not count twice.
                if slot in self._end_reported:
                    self._reset(slot, None, None, keep_rules)
                self._ending[slot] = keep_rules
        elif name in ("samestep", "disabled"):
            self.reset(ended, keep_rules=keep_rules, env_ids=env_ids)
        else:
            raise InvalidInput("mode", f"{mode!r} is not one of Gymnasium's autoreset modes")

    def act(
        self,
        obs: Any,
        executed_actions: Any = None,
        *,
        reward: ArrayLike | None = None,
        env_ids: ArrayLike | None = None,
    ) -> Sequence[Decision]:
        """A decision for each row of the batch. A call that raises changes no slot.

        Row i belongs to slot i, or with `env_ids` to slot `env_ids[i]`. The other slots then wait.
        """
        rows = self._rows(env_ids)
        obs = self._converted(obs, rows)
        if rows:
            obs, reward = rows.spread_observation(obs), rows.spread("reward", reward)
            executed_actions = rows.spread("executed_actions", executed_actions)
        mark = self._mark()
        try:
            decisions = self._act(obs, executed_actions, reward, rows.slots if rows else None)
            if rows:
                return [decisions[slot] for slot in rows.slots]
            if self._order_check.is_due:
                self._order_check.observe(decisions)
            return decisions
        except BaseException:
            self._undo(mark)
            raise

    def _act(
        self, obs: Any, executed: Any, reward: ArrayLike | None, only: list[int] | None
    ) -> Sequence[Decision]:
        """Step every slot, or `only` these. The other arguments have a row for every slot."""
        outcomes, paid = np.zeros(self.n, np.int32), [] if reward is None else self._read_rewards(reward)
        ended, ending = self._ended, self._ending.copy()
        if only:
            ended, ending = self._only(only), {slot: ending[slot] for slot in only if slot in ending}
            ended[only] = self._ended[only]
        histories = {slot: self._history(slot) for slot in only or range(self.n)} if paid else {}
        # Steps within an episode. No step led to a first observation, so its reward is a placeholder.
        ordinary = [slot for slot in histories if self._missions[slot] is not None and slot not in ending]
        if paid:
            outcomes[[slot for slot, each in histories.items() if each.bonus(paid[slot]) > 0]] = REWARDED
        for slot in ending:
            outcomes[slot] = MAYBE_ENDED if self._missions[slot] is not None else CUT_SHORT
        # A verdict matters only to a slot that keeps what it learns.
        judged = [
            slot for slot, keeps in ending.items() if paid and keeps and self._missions[slot] is not None
        ]
        for slot, last in self._review_slots(judged, obs, executed).items():
            won = self._infer(slot, last, paid[slot], True)
            outcomes[slot] = CUT_SHORT if won is None else WON if won else MAYBE_ENDED
        decisions = self._resampled(self._step(obs, executed, ended, outcomes, only, paid), ended)
        for slot in ordinary:
            self._rewards[slot].add(paid[slot])
        self._ended[only or slice(None)] = False
        for slot, keep_rules in ending.items():
            self._reset(slot, None, None, keep_rules)
        return decisions

    def end_episode(
        self,
        obs: Any,
        reward: ArrayLike,
        terminated: ArrayLike,
        truncated: ArrayLike | None = None,
        executed_actions: Any = None,
        *,
        success: Sequence[bool | None] | NDArray[Any] | None = None,
        info: Mapping[str, Any] | None = None,
        env_ids: ArrayLike | None = None,
    ) -> list[bool | None]:
        """As `Agent.end_episode`, for the rows that are `terminated` or `truncated` and no others.

        `success` has a verdict or None for each row, and `info` is a vector environment's. Returns each
        row's verdict, which is None also for a row whose episode goes on. `env_ids` is as for `act`.
        """
        rows = self._rows(env_ids)
        obs = self._converted(obs, rows)
        if rows:
            obs, reward = rows.spread_observation(obs), rows.spread("reward", reward)
            executed_actions = rows.spread("executed_actions", executed_actions)
        order = rows.slots if rows else range(self.n)
        paid, ends = self._read_rewards(reward), set(self._slots(terminated, rows))
        over = ends.union(() if truncated is None else self._slots(truncated, rows))
        if success is not None and np.asarray(success, object).shape != (len(order),):
            raise InvalidInput("success", f"expected {len(order)} verdicts, one for each row")
        if not over:
            return [None] * len(order)
        verdicts = {
            slot: stated_verdict(None if success is None else success[row], _info_of(row, info))
            for row, slot in enumerate(order)
            if slot in over
        }
        slots, mark = sorted(over), self._mark()
        try:
            unstated = [slot for slot in slots if verdicts[slot] is None]
            for slot, last in self._review_slots(unstated, obs, executed_actions).items():
                verdicts[slot] = self._infer(slot, last, paid[slot], slot in ends)
            ended, outcomes = self._only(slots), np.full(self.n, CUT_SHORT)
            outcomes[slots] = [
                self._outcome(slot, verdicts[slot], paid[slot], slot in ends) for slot in slots
            ]
            self._resampled(self._step(obs, executed_actions, ended, outcomes, None, paid), ended)
            self._end_reported.update(slots)
            return list(map(verdicts.get, order))
        except BaseException:
            self._undo(mark)
            raise

    def _rows(self, env_ids: ArrayLike | None) -> RowMapping | None:
        return None if env_ids is None else RowMapping(env_ids, self.n)

    def _converted(self, obs: Any, rows: RowMapping | None) -> Any:
        if self._missions[0] is None or self._converts:
            tasks = [self._tasks[slot] for slot in rows.slots] if rows else self._tasks
            raw, obs = obs, self._observer.convert_batch(obs, tasks)
            self._converts = obs is not raw
        return obs

    def _mark(self) -> tuple[Any, ...]:
        own = self._tasks.copy(), self._ending.copy(), self._ended.copy(), self._end_reported.copy()
        return super()._mark(), *own

    def _undo(self, mark: tuple[Any, ...]) -> None:
        shared, self._tasks, self._ending, self._ended, self._end_reported = mark
        self._unsent_missions = set(range(self.n))
        super()._undo(shared)

    def _only(self, slots: list[int], value: int = 0) -> NDArray[np.int32]:
        """The `ended` column of a step that skips all other slots."""
        ended = np.full(self.n, SKIP, np.int32)
        ended[slots] = value
        return ended

    def _review_slots(self, slots: list[int], obs: Any, executed: Any) -> dict[int, LastStep]:
        """`Agent.review`, for some slots."""
        actions: dict[int, int | None] = dict.fromkeys(slots)

        def step() -> None:
            self._step(obs, executed, self._only(slots, PREVIEW), np.full(self.n, CUT_SHORT))
            for slot in slots:
                action = int(self._reader.inputs[slot, EXECUTED])
                actions[slot] = None if action < 0 else action

        return self._review(actions, step) if slots else {}

    def _step(
        self,
        obs: Any,
        executed: Any,
        ended: NDArray[np.int32],
        outcomes: NDArray[Any],
        only: list[int] | None = None,
        paid: Sequence[float] = (),
    ) -> Sequence[Decision]:
        reader, tasks, texts = self._reader, self._tasks, self._missions
        executed = self._sampler.drawn if executed is None and self._sampler else executed
        images, missions = reader.read(obs, executed, tasks, list(self._unsent_missions), only)
        reader.inputs[:, ENDED], reader.inputs[:, OUTCOME] = ended, outcomes
        reader.set_rewards(paid)
        new = {slot: text for slot, text in missions.items() if text != texts[slot]}
        changes = {
            slot: (text, tasks[slot].options_to_send()) for slot, text in new.items() if ended[slot] != SKIP
        }
        decisions = self.layout_check.step(self._backend, tasks, reader.inputs.tobytes(), images, changes)
        reader.commit()
        for slot, (text, _) in changes.items():
            texts[slot] = text
        self._unsent_missions = set(range(self.n)) if only else new.keys() - changes.keys()
        return decisions

    def _resampled(self, decisions: Sequence[Decision], ended: NDArray[np.int32]) -> Sequence[Decision]:
        if self._sampler:
            return [
                each if ended[slot] == SKIP else self._resample(slot, each)
                for slot, each in enumerate(decisions)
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
        self._ending, self._ended[:], self._unsent_missions = {}, False, set(range(self.n))

    @property
    def worlds(self) -> tuple[World, ...]:
        """Each slot's `Agent.world`."""
        return tuple(map(self._world, range(self.n)))

    def _reset(
        self, slot: int, goal: Goal | None, mission: str | None, keep_rules: bool, world: World | None = None
    ) -> None:
        super()._reset(slot, goal, mission, keep_rules, world)
        self._ended[slot] = False
        self._ending.pop(slot, None)
        self._end_reported.discard(slot)
        self._unsent_missions.add(slot)

    def _read_rewards(self, reward: ArrayLike) -> list[float]:
        rewards = np.asarray(reward)
        if rewards.shape != (self.n,) or rewards.dtype.kind not in "biuf":
            raise InvalidInput("reward", f"expected {self.n} numbers, one for each slot")
        paid: list[float] = rewards.astype(np.float64).tolist()
        return paid

    def _slots(self, mask: ArrayLike, rows: RowMapping | None) -> list[int]:
        """The slots of the rows where `mask` is true."""
        flags, count = np.asarray(mask), len(rows.slots) if rows else self.n
        if flags.shape != (count,) or (flags.dtype != bool and not np.isin(flags, (0, 1)).all()):
            raise InvalidInput("mask", f"expected {count} booleans, one for each slot or each of env_ids")
        chosen: list[int] = np.flatnonzero(flags).tolist()
        return [rows.slots[row] for row in chosen] if rows else chosen


def _info_of(slot: int, info: Mapping[str, Any] | None) -> dict[str, Any]:
    """One slot's success keys from a vector `info`.

    `_key` masks each; SAME_STEP moves them to `final_info`.
    """
    if info is None:
        return {}
    if "final_info" in info and info["_final_info"][slot]:
        final = info["final_info"]
        return _info_of(slot, final) if isinstance(final, Mapping) else dict(final[slot])
    return {
        key: info[key][slot]
        for key in INFO_KEYS
        if key in info and (f"_{key}" not in info or info[f"_{key}"][slot])
    }


def action_array(decisions: Sequence[Decision]) -> NDArray[np.int64]:
    """The actions, for `envs.step`. An abstention becomes the idle action, in MiniGrid a left turn."""
    if read_at_once := getattr(decisions, "actions", None):
        actions: NDArray[np.int64] = read_at_once()
        return actions
    return np.array(
        [each.idle_action if each.action is None else each.action for each in decisions], np.int64
    )
