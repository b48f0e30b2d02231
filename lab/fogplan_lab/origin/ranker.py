"""Keep a job to one ranker. A server may fall back to the frontier score, or be given another model."""

import time
from collections.abc import Callable
from typing import TypeVar

from fogplan import Decision, FogplanError, Unavailable
from fogplan_lab.episode import AgentSettings, Watcher, play
from fogplan_lab.origin.sources import digest_of
from fogplan_lab.scenario import Scenario

Result = TypeVar("Result")

# Rides out a restart or a burst of load.
_PAUSES = 0.1, 0.2, 0.4, 0.8, 1.5, 3, 4
_NEEDS_RANKING = Scenario("MiniGrid-MultiRoom-N6-v0")


class _FellBack(Exception):
    pass


def with_ranker(version: str | None, play_episode: Callable[[Watcher], Result]) -> Result:
    """Play the episode, which shows its decisions to the watcher, until no step of it has fallen back."""

    def watch(decision: Decision) -> None:
        if decision.ranker_fallback:
            raise _FellBack
        if version and decision.ranker not in ("", version):
            raise FogplanError(f"the ranker {decision.ranker} answered in a job that began with {version}")

    for pause in (*_PAUSES, 0):
        try:
            return play_episode(watch)
        except _FellBack:
            time.sleep(pause)
    raise Unavailable("no ranker answers the planner, and the frontier score is not mixed into a job")


def sample_agent(settings: AgentSettings) -> dict[str, str]:
    """The ranker's version and a digest of one episode, which is all that a server shows of its own."""
    plain = AgentSettings(settings.ranker, settings.monitor, settings.connect)
    with plain.build() as agent, _NEEDS_RANKING.make() as env:
        steps = with_ranker(None, lambda watch: list(play(env, agent, 0, watch=watch)))
    return {
        "ranker": max(step.decision.ranker for step in steps),
        "planner": digest_of(f"{step.action} {step.decision.nodes}" for step in steps),
    }
