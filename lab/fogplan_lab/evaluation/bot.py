"""BabyAIBot, the peer, behind the same driver as our agent."""

from functools import partial
from typing import Any

from minigrid.envs.babyai.core.roomgrid_level import RoomGridLevel

from fogplan_core.belief import Subgoal
from fogplan_core.errors import InvalidInput
from fogplan_core.planning import Decision
from fogplan_lab.episode import Outcome, run_episode
from fogplan_lab.referee import Referee
from fogplan_lab.shocks.base import Env
from fogplan_lab.truth import is_solvable

_MAX_ROUNDS = 1000
_NO_SUBGOAL = Subgoal()


class BotFailed(Exception):
    pass


class _BoundedStack(list[Any]):
    """The bot loops `while self.stack` until it has an action, which on some seeds is never."""

    rounds = 0

    def __bool__(self) -> bool:
        self.rounds += 1
        if self.rounds > _MAX_ROUNDS:
            raise TimeoutError("it loops without acting")
        return len(self) > 0


class Bot:
    def __init__(self, env: Env) -> None:
        try:
            from minigrid.utils.baby_ai_bot import BabyAIBot
        except ModuleNotFoundError as error:
            raise InvalidInput(
                "bot", 'this minigrid has no BabyAIBot: pip install "minigrid>=2.5"'
            ) from error
        self._new_bot = partial(BabyAIBot, env)

    def reset(self) -> None:
        self._bot = self._new_bot()
        self._bot.stack = _BoundedStack(self._bot.stack)
        self._advised: int | None = None

    def act(self, observation: Any, /, executed_action: int | None = None) -> Decision:
        self._bot.stack.rounds = 0
        try:
            self._advised = int(
                self._bot.replan(self._advised if executed_action is None else executed_action)
            )
        except Exception as error:
            raise BotFailed(f"{type(error).__name__}: {error}") from error
        return Decision(self._advised, "", (), _NO_SUBGOAL)


def bot_plays(env: Env) -> bool:
    return isinstance(env.unwrapped, RoomGridLevel)


def run_bot(env: Env, seed: int, noise: float = 0, referee: Referee | None = None) -> Outcome:
    try:
        return run_episode(env, Bot(env), seed, noise, referee=referee or Referee())
    except BotFailed as failure:
        return Outcome(seed, solvable=is_solvable(env), ending=str(failure))
