"""Plays one episode, and keeps a record of it."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Any

from fogplan.agent import Agent
from fogplan.observations import read_observation, read_reward
from fogplan.success import SuccessTest, run_test, stated_verdict
from fogplan_core.observation import Observation
from fogplan_core.planning import Decision

if TYPE_CHECKING:
    from fogplan.trace.recorder import Recorder

# An episode is given up after this many abstentions in a row, or this many steps.
_MAX_ABSTENTIONS, MAX_EPISODE_STEPS = 4, 20_000


@dataclass
class Episode:
    """The record of an episode. It has one more observation than actions."""

    observations: list[Observation] = field(default_factory=list)  # as the planner gets them
    actions: list[int] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)
    terminated: bool = False
    truncated: bool = False  # by the environment
    stated_won: bool | None = None  # the verdict of the user's test, or of the environment's `info`
    won: bool | None = None  # the player's verdict; None if it could not tell
    is_experiment: bool = False  # it did not pursue the goal
    surprises: int = 0  # steps that did not go as the player had predicted

    @property
    def steps(self) -> int:
        return len(self.actions)

    def see(self, converted: Any) -> None:
        """Add a copy of an observation, since an environment may change its own in place."""
        image, direction, mission, counters = read_observation(converted, None, True, "")
        self.observations.append(Observation(image.copy(), direction, mission, copy(counters)))


def play(
    env: Any,
    agent: Agent,
    seed: int,
    choose: Callable[[Decision], int | None] | None = None,
    *,
    success: SuccessTest | None = None,
    recorder: "Recorder | None" = None,
    settings: Callable[[Observation], Mapping[str, Any]] | None = None,
    should_stop: Callable[[int], bool] = lambda steps: False,
) -> Episode:
    """Play one episode. With `choose`, which may replace each advised action, the agent keeps its rules.

    `settings` gives the arguments of `agent.reset` for the first observation, and `should_stop` may give the
    episode up after a number of steps. `recorder` wraps `agent`.
    """
    episode, (observation, _) = Episode(), env.reset(seed=seed)
    episode.see(agent.observe(observation))
    player, reset = (recorder, partial(recorder.reset, seed=seed)) if recorder else (agent, agent.reset)
    reset(**settings(episode.observations[0]) if settings else {"keep_rules": choose is not None})
    executed, reward, idle = None, 0.0, 0
    for steps in count(1):
        decision = player.act(observation, executed, reward=reward)
        executed = choose(decision) if choose else None
        idle = idle + 1 if decision.action is None and executed is None else 0
        action = next(each for each in (executed, decision.action, decision.idle_action) if each is not None)
        observation, reward, terminated, truncated, info = result = env.step(action)
        episode.see(agent.observe(observation))
        episode.actions.append(action)
        episode.rewards.append(read_reward(reward))
        episode.surprises += bool(decision.divergences)
        if (
            terminated
            or truncated
            or idle == _MAX_ABSTENTIONS
            or steps == MAX_EPISODE_STEPS
            or should_stop(steps)
        ):
            break
    episode.terminated, episode.truncated = bool(terminated), bool(truncated)
    episode.stated_won = stated_verdict(run_test(success, env, result), info)
    episode.won = player.end_episode(observation, reward, terminated, executed, success=episode.stated_won)
    return episode
