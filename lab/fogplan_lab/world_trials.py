"""Tries a learned world on fresh episodes."""

from collections import Counter
from collections.abc import Iterable

from fogplan import Agent, InvalidInput
from fogplan_lab.episode import ending_of, play
from fogplan_lab.referee import Referee
from fogplan_lab.shocks.base import Env

# An episode is given up after this many abstentions in a row, or this many steps.
_PATIENCE, _LONGEST_EPISODE = 4, 20_000
_NO_VERDICT = "it cannot be told whether the episode was won; give a test with --success MODULE:FUNCTION"


def failures_in(env: Env, expert: Agent, seeds: Iterable[int], referee: Referee) -> Counter[str]:
    """Play each seed, and count the episodes that were not won by their cause."""
    return Counter(filter(None, (_failure(env, expert, seed, referee) for seed in seeds)))


def _failure(env: Env, expert: Agent, seed: int, referee: Referee) -> str:
    idle = 0
    try:
        for steps, step in enumerate(play(env, expert, seed, referee=referee), 1):
            idle = idle + 1 if step.decision.action is None else 0
            if idle == _PATIENCE or steps == _LONGEST_EPISODE:
                break
    except InvalidInput as error:
        return f"it cannot play yet: {error}"
    return "" if step.won else _NO_VERDICT if step.won is None else ending_of(step)
