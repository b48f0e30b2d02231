"""Learns a world by playing it."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from random import Random
from typing import TYPE_CHECKING, Any, NamedTuple

from fogplan.agent import Agent
from fogplan.functions import ObserveFunction
from fogplan.layout.check import is_unreadable
from fogplan.layout.walks import LayoutLearner
from fogplan.meanings.learner import Findings, MissionLearner
from fogplan.observations import whole_number
from fogplan.options import has_own_objective
from fogplan.success import SuccessTest, load_test, run_test
from fogplan_core.belief.ledger import DivergenceKind
from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_ACTIONS
from fogplan_core.planning import Decision
from fogplan_core.world.model import World

if TYPE_CHECKING:
    from fogplan.trace.recorder import Recorder

# Each action number is tried this often, at random, before the agent relies on the usual numbering.
_PROBES = 5
# An episode is given up after this many abstentions in a row, or this many steps.
_MAX_ABSTENTIONS, _MAX_EPISODE_STEPS = 4, 20_000


class EpisodeResult(NamedTuple):
    won: bool | None  # None if it cannot be told
    steps: int


def learn(
    env: Any,
    episodes: int = 20,
    seed: int = 0,
    *,
    world: World | str | os.PathLike[str] | None = None,
    mission: str | None = None,
    success: SuccessTest | str | None = None,
    observe: ObserveFunction | str | None = None,
) -> World:
    """What `episodes` of experiments show, added to `world`. It uses `reset`, `step` and the action space.

    `success` is the user's own test of whether an episode was won, and `observe` is as for `Agent`.
    """
    learner = WorldLearner(env, world, mission, success, observe=observe)
    for _ in learner.train(episodes, seed):
        pass
    return learner.findings().world


class WorldLearner:
    """Plays an environment with an experimenting agent, and accumulates what it learns."""

    def __init__(
        self,
        env: Any,
        world: World | str | os.PathLike[str] | None = None,
        mission: str | None = None,
        success: SuccessTest | str | None = None,
        explain: bool = False,
        observe: ObserveFunction | str | None = None,
    ) -> None:
        """With `explain`, decisions have the candidates and the costs that a trace shows."""
        self._success = load_test(success)
        known, self._env = World.named(world or "minigrid"), env
        self._numbers = whole_number(
            "env.action_space.n", getattr(env.action_space, "n", None), 1, MAX_ACTIONS
        )
        self._actions = (known.parts.actions + ("nothing",) * self._numbers)[: self._numbers]
        self._probes = [] if world and known.declared.actions else list(range(self._numbers)) * _PROBES
        if self._actions != known.parts.actions:
            known = known.with_rows((), actions=self._actions)
        self.agent = Agent(
            world=known, mission=mission, observe=observe, experiment=True, explain=explain, costs=explain
        )
        self._renumbered = False
        reads_missions = mission is None and not has_own_objective(known)
        self._missions = MissionLearner(self.agent) if reads_missions else None
        self._first_probes, self._layouts = self._probes.copy(), LayoutLearner(env, known, self.agent.observe)

    def train(self, episodes: int, seed: int, recorder: "Recorder | None" = None) -> Iterator[EpisodeResult]:
        """Play the episodes, on consecutive seeds, and yield each result. `recorder` wraps `agent`."""
        Random(seed).shuffle(self._probes)
        for episode in range(whole_number("episodes", episodes, 1, 1 << 20)):
            result = self._play(seed + episode, recorder)
            if self.agent.layout_check.last_evidence or (self._renumbered and not self._layouts.searches):
                self._revise_layout(seed + episode)
            yield result

    def findings(self) -> Findings:
        """What has been learned so far."""
        return self._missions.findings() if self._missions else Findings(self.agent.world, self.agent, {})

    def _play(self, seed: int, recorder: "Recorder | None") -> EpisodeResult:
        """Play one episode. If an image is refused, play it again under a layout that reads it."""
        while True:
            try:
                return play(
                    self._env, self.agent, seed, self._choose, self._success, recorder, self._missions
                )
            except InvalidInput as error:
                if not (is_unreadable(error) and self._revise_layout(seed)):
                    raise

    def _revise_layout(self, seed: int) -> bool:
        """Start afresh under another encoding, if one explains the steps far better. Returns whether so."""
        check = self.agent.layout_check
        encoding, check.last_evidence = self._layouts.revise(check.last_evidence, seed), ()
        if encoding:
            self.agent.use_encoding(encoding)
            self._missions = self._missions and MissionLearner(self.agent)
            self._probes, self._renumbered = self._first_probes.copy(), False
            Random(seed).shuffle(self._probes)
        return encoding is not None

    def _choose(self, decision: Decision) -> int | None:
        """An action to probe in place of the advised one, while the action numbering is in doubt."""
        if (
            not self._probes
            and self._renumbered
            and any(each.kind == DivergenceKind.BLOCKED_TRANSITION for each in decision.divergences)
        ):
            self._probes = self._unidentified(decision.action)
        if not self._probes:
            return None
        actions = self.agent.world.parts.actions
        self._renumbered = actions != self._actions
        # Stop probing once the moves prove to have the expected numbers: a probe might do harm.
        if not self._renumbered and {actions[number] for number in self._identified()} >= {
            "left",
            "right",
            "forward",
        }:
            self._probes = []
        return self._probes.pop() if self._probes else None

    def _identified(self) -> set[int]:
        """The action numbers whose effect has been observed."""
        belief = self.agent.belief
        return {each.number for each in belief.ledger.model.confusions} if belief else set()

    def _unidentified(self, advised: int | None) -> list[int]:
        return (
            []
            if advised in self._identified()
            else sorted(set(range(self._numbers)) - self._identified() - {advised})
        )


def play(
    env: Any,
    agent: Agent,
    seed: int,
    choose: Callable[[Decision], int | None] | None = None,
    success: SuccessTest | None = None,
    recorder: "Recorder | None" = None,
    missions: MissionLearner | None = None,
) -> EpisodeResult:
    """Play one episode. With `choose`, which may replace each advised action, the agent keeps its rules."""
    observation, _ = env.reset(seed=seed)
    if missions:
        missions.begin(observation)
    player, reset = (recorder, partial(recorder.reset, seed=seed)) if recorder else (agent, agent.reset)
    reset(keep_rules=choose is not None)
    executed, reward, idle = None, 0.0, 0
    for steps in count(1):
        decision = player.act(observation, executed, reward=reward)
        executed = choose(decision) if choose else None
        idle = idle + 1 if decision.action is None and executed is None else 0
        action = next(each for each in (executed, decision.action, decision.idle_action) if each is not None)
        observation, reward, terminated, truncated, info = result = env.step(action)
        if missions:
            missions.step(action, observation, reward)
        if terminated or truncated or idle == _MAX_ABSTENTIONS or steps == _MAX_EPISODE_STEPS:
            break
    stated = run_test(success, env, result)
    won = player.end_episode(observation, reward, terminated, executed, success=stated, info=info)
    if missions:
        missions.end(won)
    return EpisodeResult(won, steps)
