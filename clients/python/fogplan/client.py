"""The base class of `Agent` and `VectorAgent`."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from operator import attrgetter
from typing import Any, Self

from fogplan.backend import Backend
from fogplan.beliefs import validated_belief
from fogplan.last_step import LastStep, classify, is_fatal
from fogplan.layout.check import LayoutCheck
from fogplan.observations import read_outcome, whole_number
from fogplan.observing import Observer
from fogplan.options import AgentOptions, Task, WorldSource, read_task, read_world
from fogplan.rewards import RewardHistory
from fogplan.sampling import Sampler
from fogplan.success import infer
from fogplan_core.belief import Belief
from fogplan_core.belief.ledger import Ledger
from fogplan_core.errors import InvalidInput
from fogplan_core.goal import Goal
from fogplan_core.options import Lessons
from fogplan_core.planning import Decision
from fogplan_core.world.model import World
from fogplan_core.world.rows import Encoding, Row

_REWARD_FIELDS = attrgetter(*(field.name for field in fields(RewardHistory)))


class Client:
    """The client-side state of each slot: its task, its reward statistics and its action sampler."""

    def _begin(self, backend: Backend, size: int, options: AgentOptions) -> None:
        given: Any = dict(options)
        temperature, seed = (
            given.pop("temperature", 0),
            whole_number("seed", given.pop("seed", 0), 0, 1 << 63),
        )
        # An episode's first observation decides whether the later ones are converted.
        self._observer, self._converts = Observer(given.pop("observe", None)), False
        self._sampler = Sampler(temperature, seed, size) if temperature else None
        self._backend, self._default_task = (
            backend,
            read_task(**given | {"costs": True} if temperature else given),
        )
        self._tasks, self._tile_types = [self._default_task] * size, dict(given.get("tile_types") or {})
        self.layout_check = LayoutCheck()
        # The mission that the backend has for each slot; None until it has one, and after any change.
        self._missions: list[str | None] = [None] * size
        # For each slot that has been given rewards. Like learned rules, they last while `keep_rules` is set.
        self._rewards: dict[int, RewardHistory] = {}
        # The rules that each slot had learned before its first presumed loss.
        self._rules_before_presumed_loss: dict[int, tuple[Row, ...]] = {}

    def _next_task(
        self, slot: int, goal: Goal | None, mission: str | None, keep_rules: bool, world: World | None = None
    ) -> Task:
        """The task for a slot's next episode. Without `keep_rules`, its reward statistics are dropped."""
        lessons = self._tasks[slot].options.lessons if keep_rules else None
        if keep_rules and (belief := self._backend.belief(slot)):
            lessons = Lessons.of(belief)
        self._default_task = self._default_task.with_registered_names()
        task = self._default_task if world is None else self._default_task.in_world(world)
        if (
            lessons
            and lessons != Lessons()
            and not _has_names_of(task.options.world, self._tasks[slot].options.world)
        ):
            if world is not None:
                raise InvalidInput("keep_rules", "this world lacks a name or an action of the last one")
            lessons = None  # they are about a one-episode world, whose names the agent's own world lacks
        task = task.for_episode(goal, mission, lessons)
        if not keep_rules:
            self._rewards.pop(slot, None)
        return task

    def _reset(
        self, slot: int, goal: Goal | None, mission: str | None, keep_rules: bool, world: World | None = None
    ) -> None:
        self._tasks[slot], self._missions[slot] = (
            self._next_task(slot, goal, mission, keep_rules, world),
            None,
        )
        self._backend.clear(slot)
        if self._sampler:
            self._sampler.drawn[slot] = None

    def _read_world(self, world: WorldSource | None) -> World | None:
        """The world of one episode, with the agent's own `tile_types`."""
        return None if world is None else read_world(world, self._tile_types)

    def _history(self, slot: int) -> RewardHistory:
        return self._rewards.get(slot) or self._rewards.setdefault(slot, RewardHistory())

    def _review(self, executed: Mapping[int, int | None], step: Callable[[], object]) -> dict[int, LastStep]:
        """Classify the last step of the slots in `executed`, by taking `step` and then undoing it."""
        before = {slot: self._backend.belief(slot) for slot in executed}
        with self._undone():
            step()
            after = {slot: self._backend.belief(slot) for slot in executed}
        return {
            slot: classify(old, new, executed[slot]) if old and (new := after[slot]) else LastStep.UNEXPLAINED
            for slot, old in before.items()
        }

    @contextmanager
    def _undone(self) -> Iterator[None]:
        """A block that may take one step, which is undone afterwards."""
        mark = self._mark()
        try:
            yield
        finally:
            self._undo(mark)

    def _mark(self) -> tuple[Any, ...]:
        """A token for `_undo`, taken before a step, since Ctrl-C may also come after the backend's part."""
        rewards = (
            [(slot, _REWARD_FIELDS(each)) for slot, each in self._rewards.items()] if self._rewards else ()
        )
        sampler = self._sampler and self._sampler.mark()
        return self._backend.mark(), self._missions.copy(), sampler, rewards, self.layout_check.last

    def _undo(self, mark: tuple[Any, ...]) -> None:
        """Return to the state at `mark`, which may be one step back at most."""
        backend, self._missions, sampler, rewards, call = mark
        self.layout_check.undo(call)
        self._backend.undo(backend)
        if self._sampler:
            self._sampler.undo(sampler)
        self._rewards = {slot: RewardHistory(*values) for slot, values in rewards}

    def _infer(self, slot: int, last: LastStep, reward: float, terminated: bool) -> bool | None:
        """Infer whether the slot's episode was won; None if that cannot be told."""
        if slot not in self._rewards:
            # A caller that passes no reward to `act` thereby says that those steps paid nothing.
            self._history(slot).add(0)
        return infer(last, reward, terminated, self._rewards[slot])

    def _outcome(self, slot: int, won: bool | None, reward: float, terminated: bool) -> int:
        """The outcome to send the planner, from which it learns what wins and what loses.

        A termination with no verdict, whose reward is no higher than an ordinary step's, is presumed a loss.
        Otherwise the agent would repeat it for ever, and never see a win to compare it with.
        """
        history = self._rewards.get(slot)
        if won is None and terminated and history and history.is_matched(reward):
            if history.presumed_loss is None:
                self._rules_before_presumed_loss[slot], history.presumed_loss = (
                    self._ledger(slot).rules,
                    reward,
                )
            history.presumed_loss, won = max(history.presumed_loss, reward), False
        return read_outcome(won, terminated)

    def _confirmed_rules(self, slot: int) -> tuple[Row, ...]:
        """The learned rules, less those that rest on a presumed loss while no win has paid more."""
        rules, history = self._ledger(slot).rules, self._rewards.get(slot)
        if not history or history.presumed_loss is None or history.best_bonus > 0:
            return rules
        return tuple(
            row for row in rules if row in self._rules_before_presumed_loss[slot] or not is_fatal(row)
        )

    def _resample(self, slot: int, decision: Decision) -> Decision:
        assert self._sampler
        options = self._tasks[slot].options
        return self._sampler.resample(
            slot, decision, options.lessons.ledger.model.actions or options.world.parts.actions
        )

    def _assign(self, beliefs: list[Belief | None]) -> None:
        tasks = [task.with_registered_names() for task in self._tasks]
        options = [task.options for task in tasks]
        self._backend.assign(list(map(validated_belief, beliefs, (each.world for each in options))), options)
        self._tasks, self._missions = tasks, [None] * len(tasks)

    def _ledger(self, slot: int) -> Ledger:
        belief = self._backend.belief(slot)
        return belief.ledger if belief else self._tasks[slot].options.lessons.ledger

    def _world(self, slot: int) -> World:
        ledger, world = self._ledger(slot), self._tasks[slot].options.world
        learned = {name: value for name in ("goal", "actions") if (value := getattr(ledger.model, name))}
        return world.with_rows(self._confirmed_rules(slot)[::-1], **learned)

    def use_encoding(self, encoding: Encoding) -> None:
        """Give the world another encoding, and reset every slot. What was learned is forgotten."""
        task = self._default_task
        self._default_task = task.in_world(task.options.world.with_rows((), encoding=encoding))
        for slot in range(len(self._tasks)):
            self._reset(slot, None, None, False)

    def observe(self, obs: Any) -> Any:
        """One observation as the planner gets it, after any `observe` function and with a symbolic image."""
        return self._observer.convert(obs, self._tasks[0])

    def reseed(self, offset: int) -> None:
        """Reseed the sampling that `temperature` turns on, with `seed + offset`.

        Pass an episode's own seed.
        """
        if self._sampler:
            self._sampler.reseed(whole_number("offset", offset, 0, 1 << 64))

    def close(self) -> None:
        self._backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _has_names_of(world: World, other: World) -> bool:
    """Whether a world has every name that another has, and the same actions."""
    ours, theirs = world.names, other.names
    has_words = ours.kinds >= theirs.kinds and ours.colours >= theirs.colours
    return has_words and world.parts.actions == other.parts.actions
