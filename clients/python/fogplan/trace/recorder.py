"""`Recorder`: records a trace from the user's own loop."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from fogplan.agent import Agent
from fogplan.ending import explain_ending
from fogplan.observations import read_action, read_reward, whole_number
from fogplan.trace.episode import Episode
from fogplan.trace.recording import EpisodeRecording
from fogplan.trace.value import Trace
from fogplan_core.errors import InvalidInput
from fogplan_core.planning import Decision, Response


class Recorder:
    """Wraps an agent, embedded or remote, and records each step. Call it in the agent's place.

    With a MiniGrid `env`, the trace also has the true grid, which no decision uses. For the candidates, the
    prediction and the actions' costs, make the agent with `explain=True, costs=True`.
    """

    def __init__(self, agent: Agent, env: Any = None) -> None:
        if not isinstance(agent, Agent):
            raise InvalidInput("agent", f"expected a fogplan.Agent, not {type(agent).__name__}")
        self.agent, self._env = agent, env
        self._finished: list[Episode] = []
        self._recording = EpisodeRecording(env)
        self._last: Response | None = None

    def reset(self, *arguments: Any, seed: int | None = None, **options: Any) -> None:
        """As `Agent.reset`. `seed` only labels the episode in the trace."""
        label = None if seed is None else whole_number("seed", seed, 0, 1 << 63)
        self.agent.reset(*arguments, **options)
        self._begin_episode(label)

    def act(self, obs: Any, executed_action: int | None = None, *, reward: float | None = None) -> Decision:
        """As `Agent.act`. Without `reward`, the previous step's is recorded as null."""
        decision, belief = self.agent.act(obs, executed_action, reward=reward), self.agent.belief
        assert belief is not None
        if self._last and belief.step == 0:
            self._begin_episode()  # the caller skipped `reset`, and the agent detected a new episode
        self._acted(executed_action, reward)
        self._last = Response(decision, belief)
        self._recording.decided(self.agent.observe(obs), self._last)
        return decision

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
        """As `Agent.end_episode`. An episode that is not `terminated` is recorded as out of steps."""
        final = None
        with suppress(InvalidInput):
            final = self.agent.preview(obs, executed_action)
        won = self.agent.end_episode(obs, reward, terminated, executed_action, success=success, info=info)
        if self._last:
            (decision, before), action = self._last, self._acted(executed_action, reward)
            beliefs = (before, final.belief) if final else None
            ending = explain_ending(decision, action, won, bool(terminated), True, lambda: beliefs)
            self._recording.ended(ending, won, final and self.agent.observe(obs), final)
        self._begin_episode()
        return won

    @property
    def trace(self) -> Trace:
        """The episodes so far, with the one in progress."""
        return Trace(filter(None, (*self._finished, self._recording.episode())))

    def clear(self) -> None:
        """Forget the episodes that have ended, which otherwise stay in memory."""
        self._finished = []

    def _repr_html_(self) -> str:
        return self.trace._repr_html_()

    def _acted(self, executed_action: Any, reward: Any) -> int | None:
        """Record the previous step's action and reward. Returns the action, or None for the advised one."""
        action = None if executed_action is None else read_action(executed_action)
        self._recording.acted(action, None if reward is None else read_reward(reward))
        return action

    def _begin_episode(self, seed: int | None = None) -> None:
        if episode := self._recording.episode():
            self._finished.append(episode)
        self._recording, self._last = EpisodeRecording(self._env, seed), None
