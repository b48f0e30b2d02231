"""The one definition of whether an episode was won.

A verdict is True, False, or None where it cannot be told. A stated verdict decides: the user's own test, and
then the environment's `info`. Otherwise it is inferred from the last step and its reward.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from fogplan.functions import load_function
from fogplan.last_step import LastStep
from fogplan.rewards import RewardHistory
from fogplan_core.errors import InvalidInput

# Called once, at an episode's end, as `test(env, observation, reward, terminated, truncated, info)`.
SuccessTest = Callable[[Any, Any, float, bool, bool, dict[str, Any]], bool | None]

INFO_KEYS = "is_success", "success"
# An ending that the agent cannot explain is a win only if it pays this share of the best win's bonus.
# MiniGrid's slowest win pays a tenth of its fastest.
_LEAST_SHARE = 0.05
_FAILURES = LastStep.DIED, LastStep.WRONG_PICKUP


def load_test(test: SuccessTest | str | None) -> SuccessTest | None:
    """A success test, given as a function or as `module:function`."""
    return load_function("success", test)


def run_test(test: SuccessTest | None, env: Any, result: tuple[Any, ...]) -> bool | None:
    """The verdict of the user's test, if any, on `result`, which is what the last `env.step` returned."""
    return None if test is None else _read_verdict("success", test(env, *result))


def stated_verdict(success: Any, info: Mapping[str, Any] | None) -> bool | None:
    """The user's verdict, or else that of the last step's `info`; None if neither gives one."""
    if success is not None:
        return _read_verdict("success", success)
    for key in INFO_KEYS:
        if info and info.get(key) is not None:
            return _read_verdict(f'info["{key}"]', info[key])
    return None


def infer(last: LastStep, reward: float, terminated: bool, history: RewardHistory) -> bool | None:
    """The verdict on an episode that ended with `reward`. The ending is recorded in `history`.

    Rewards are only compared with each other, so adding a constant to all of them, or multiplying them by a
    positive number, changes no verdict.
    """
    pays_for_wins, bonus = history.best_bonus > 0, history.bonus(reward)
    if not terminated:
        # If the goal is met and the episode goes on, the level may be one that never ends on success.
        return None if last in (LastStep.MET, LastStep.MET_EARLIER) and not pays_for_wins else False
    is_for_any_ending = history.ends_always_pay(reward)
    history.add_ending(reward)
    if last in _FAILURES or bonus < 0:
        return False
    if bonus > 0:
        if last != LastStep.MET and bonus < _LEAST_SHARE * history.best_bonus:
            return False
        if last == LastStep.UNMET and is_for_any_ending:
            return None
        history.best_bonus = max(history.best_bonus, bonus)
        return True
    if last == LastStep.MET:
        # Where other goals have paid a bonus, one that pays none is a decoy.
        return not (pays_for_wins and history.is_usual(reward))
    if last == LastStep.UNMET:
        return False if history.steps else None
    return False if pays_for_wins and history.is_matched(reward) else None


def is_settled(last: LastStep, reward: float, terminated: bool, history: RewardHistory) -> bool:
    """Whether the episode's own `history` is enough for `infer`, without the level's other episodes."""
    if not terminated:
        return last not in (LastStep.MET, LastStep.MET_EARLIER)
    if last == LastStep.MET:
        return history.bonus(reward) > 0
    return last in _FAILURES or (last == LastStep.UNMET and history.is_matched(reward))


def _read_verdict(field: str, given: Any) -> bool | None:
    if given is None:
        return None
    value = np.asarray(given)
    if value.size != 1 or value.dtype.kind not in "biuf" or value.item() not in (0, 1):
        raise InvalidInput(field, f"expected True, False or None, not {given!r}")
    return bool(value.item())
