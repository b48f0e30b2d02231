"""Tries a learned world on fresh episodes."""

from collections import Counter
from collections.abc import Iterable

from fogplan import Agent, InvalidInput
from fogplan_lab.episode import Keeper, Step, run_episode
from fogplan_lab.referee import Referee
from fogplan_lab.shocks.base import Env

# An episode is given up after this many abstentions in a row, or this many steps.
_PATIENCE, _LONGEST_EPISODE = 4, 20_000
_NO_VERDICT = "it cannot be told whether the episode was won; give a test with --success MODULE:FUNCTION"


def failures_in(
    env: Env, expert: Agent, seeds: Iterable[int], referee: Referee, keep: Keeper | None = None
) -> Counter[str]:
    """Play each seed, and count the episodes that were not won by their cause. `keep` gets their traces."""
    return Counter(filter(None, (_failure(env, expert, seed, referee, keep) for seed in seeds)))


def _failure(env: Env, expert: Agent, seed: int, referee: Referee, keep: Keeper | None) -> str:
    idle = steps = 0

    def give_up(step: Step) -> bool:
        nonlocal idle, steps
        idle, steps = idle + 1 if step.decision.action is None else 0, steps + 1
        return idle == _PATIENCE or steps == _LONGEST_EPISODE

    try:
        outcome = run_episode(env, expert, seed, referee=referee, keep=keep, give_up=give_up)
    except InvalidInput as error:
        return f"it cannot play yet: {error}"
    if not outcome.judged:
        return _NO_VERDICT
    # A death's place differs from seed to seed, but an abstention's reason says what the world lacks.
    return "" if outcome.success else outcome.ending if idle else outcome.cause
