"""Applies `fogplan.success` to an episode that the driver has played."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from fogplan.last_step import LastStep
from fogplan.rewards import RewardHistory
from fogplan.success import SuccessTest, infer, is_settled, run_test, stated_verdict
from fogplan_core.errors import InvalidInput


class Transition(NamedTuple):
    observation: Any  # the one that the action was chosen for
    action: int
    reward: float


@dataclass(frozen=True)
class Referee:
    """Judges episodes.

    `reference` gives the level's rewards on fixed seeds, for when an episode's are too few.
    """

    test: SuccessTest | None = None
    reference: Callable[[], RewardHistory] = RewardHistory

    def judge(
        self, env: Any, expert: object, episode: Sequence[Transition], result: tuple[Any, ...]
    ) -> bool | None:
        """Whether `episode` was won; None if it cannot be told. `result` is that of its last `env.step`."""
        following, _, terminated, _, info = result
        if (stated := stated_verdict(run_test(self.test, env, result), info)) is not None:
            return stated
        reward, history = episode[-1].reward, _extended(RewardHistory(), episode)
        # An expert without a belief, such as BabyAIBot, is timed, so its plain wins are not replayed.
        if not hasattr(expert, "review") and (not terminated or history.bonus(reward) > 0):
            return infer(LastStep.UNEXPLAINED, reward, terminated, history)
        last = _review(expert, episode, following)
        if not is_settled(last, reward, terminated, history):
            history = _extended(replace(self.reference()), episode)
        return infer(last, reward, terminated, history)


def _extended(history: RewardHistory, episode: Sequence[Transition]) -> RewardHistory:
    for transition in episode[:-1]:
        history.add(transition.reward)
    return history


def _review(expert: Any, episode: Sequence[Transition], following: Any) -> LastStep:
    try:
        reviewer = expert if hasattr(expert, "review") else _observer(episode)
        last: LastStep = reviewer.review(following, episode[-1].action)
    except InvalidInput:
        return LastStep.UNEXPLAINED
    return last


def _observer(episode: Sequence[Transition]) -> Any:
    """An agent that has followed the episode up to its last step."""
    from minigrid.envs.babyai.core.verifier import use_done_actions

    from fogplan import Agent

    agent, executed = Agent("frontier", done_actions=bool(use_done_actions), node_budget=1), None
    for observation, action, _ in episode:
        agent.act(observation, executed)
        executed = action
    return agent
