"""An environment as a user names it: an id, its arguments and its shocks."""

import ast
import difflib
import fnmatch
import importlib
import shlex
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import gymnasium as gym
from minigrid.envs.babyai.core import roomgrid_level
from minigrid.minigrid_env import MiniGridEnv

import fogplan_lab.crafter
import fogplan_lab.dynamics
import fogplan_lab.mechanics
import fogplan_lab.survival
import fogplan_lab.worlds  # noqa: F401 (registers them)
from fogplan_core.errors import FogplanError, InvalidInput
from fogplan_lab.shocks import SHOCKS
from fogplan_lab.shocks.base import Env

_FAMILIES = ("MiniGrid-", "BabyAI-", "Fogplan-", "Craftax-", "Crafter-")

# Up to minigrid 3.0, BabyAI prints each layout that it rejects, into the commands' JSON and CSV.
vars(roomgrid_level)["print"] = lambda *words: None


class MissingPatterns(FogplanError):
    """A WFC level cannot be laid out."""


@dataclass(frozen=True)
class Scenario:
    env_id: str
    env_args: tuple[str, ...] = ()  # each NAME=VALUE
    shocks: tuple[str, ...] = ()  # each NAME or NAME:ARGUMENT=VALUE,...; the first is innermost
    wfc_patterns: str | None = None
    success: str | None = None  # the user's success test, as MODULE:FUNCTION

    def make(self) -> Env:
        arguments = _parse_arguments("env-arg", self.env_args)
        if self.env_id.startswith("MiniGrid-WFC-"):
            arguments["wfc_config"] = self._wfc_config()
        try:
            with warnings.catch_warnings():
                # Older versions of a level are run on purpose.
                warnings.filterwarnings("ignore", ".*is out of date")
                env = gym.make(self.env_id, disable_env_checker=True, **arguments)
            # Many levels find their arguments wrong only when they lay out a grid.
            if self.env_args:
                env.reset(seed=0)
        except (TypeError, ValueError, AssertionError, LookupError, gym.error.Error) as error:
            cause = str(error).partition(" was raised from")[0] or "MiniGrid refuses these arguments"
            raise InvalidInput(" ".join([self.env_id, *self.env_args]), cause) from error
        if not isinstance(env.action_space, gym.spaces.Discrete):
            raise InvalidInput(self.env_id, f"its actions are {env.action_space}, and not numbered from 0")
        if self.shocks:
            need_minigrid(env, "a shock")
        for shock in self.shocks:
            env = _apply_shock(env, shock)
        return env

    def command_line(self) -> str:
        words = [self.env_id]
        patterns = [self.wfc_patterns] if self.wfc_patterns else []
        for flag, values in (
            ("--env-arg", self.env_args),
            ("--shock", self.shocks),
            ("--wfc-patterns", patterns),
            ("--success", [self.success] if self.success else []),
        ):
            words += [word for value in values for word in (flag, value)]
        return shlex.join(words)

    def _wfc_config(self) -> Any:
        from minigrid.envs.wfc.config import WFC_PRESETS_ALL  # which minigrid 2.3 lacks

        config = WFC_PRESETS_ALL[gym.spec(self.env_id).kwargs["wfc_config"]]
        if self.wfc_patterns:
            config = replace(config, pattern_path=Path(self.wfc_patterns) / config.pattern_path.name)
            if not config.pattern_path.is_file():
                raise InvalidInput("wfc-patterns", f"there is no {config.pattern_path}")
        elif not config.pattern_path.is_file():
            raise MissingPatterns(
                "minigrid's package lacks the WFC levels' pattern images: pass --wfc-patterns with the "
                "folder minigrid/envs/wfc/patterns of a Minigrid checkout"
            )
        return config


def need_minigrid(env: Env, what: str) -> None:
    if not isinstance(env.unwrapped, MiniGridEnv):
        name = env.spec.id if env.spec else type(env.unwrapped).__name__
        raise InvalidInput(name, f"{what} needs MiniGrid's own grid, and this is not a MiniGrid environment")


def match_environments(patterns: Iterable[str]) -> list[str]:
    """The ids that shell-style patterns name, in any letter case. `module:pattern` imports a module first."""
    patterns = [part.strip() for pattern in patterns for part in pattern.split(",") if part.strip()]
    return list(dict.fromkeys(env_id for pattern in patterns for env_id in _match(pattern)))


def find_environment(name: str) -> str:
    found = match_environments([name])
    if len(found) != 1:
        raise InvalidInput("environment", f"{name!r} names {len(found)} environments, not one")
    return found[0]


def _match(pattern: str) -> list[str]:
    module, colon, name = pattern.rpartition(":")
    if not module and name.lower().startswith("xminigrid-"):
        module, colon = "fogplan_lab.xland.simulator", ":"
    if module:
        try:
            importlib.import_module(module)
        except ImportError as error:
            raise InvalidInput("environment", f"{error}; is its folder on PYTHONPATH?") from error
    known = sorted(env_id for env_id in gym.registry if module or env_id.startswith(_FAMILIES))
    found = [env_id for env_id in known if fnmatch.fnmatchcase(env_id.lower(), name.lower())]
    found = found or [env_id for env_id in known if env_id.lower().rpartition("-v")[0] == name.lower()][-1:]
    if not found:
        hint = "".join(f"; did you mean {close}?" for close in difflib.get_close_matches(name, known, 1, 0.5))
        raise InvalidInput("environment", f"no MiniGrid or BabyAI id matches {name!r}{hint}")
    return [module + colon + env_id for env_id in found]


def shock_name(text: str) -> str:
    """The key in SHOCKS that `text` spells, in any letter case and with any separator."""
    letters = "".join(filter(str.isalpha, text.lower()))
    for name in SHOCKS:
        if name.replace("-", "") == letters:
            return name
    raise InvalidInput("shock", f"{text!r} is not one of {', '.join(SHOCKS)}")


def _apply_shock(env: Env, text: str) -> Env:
    name, _, arguments = text.partition(":")
    shock = SHOCKS[shock_name(name)]
    try:
        return shock(env, **_parse_arguments("shock", filter(None, arguments.split(","))))
    except TypeError as error:
        raise InvalidInput("shock", str(error)) from error


def _parse_arguments(field: str, pairs: Iterable[str]) -> dict[str, Any]:
    arguments = {}
    for pair in pairs:
        name, equals, text = (part.strip() for part in pair.partition("="))
        if not (name and equals):
            raise InvalidInput(field, f"{pair!r} is not NAME=VALUE")
        try:
            value = ast.literal_eval(text.title() if text.lower() in ("true", "false", "none") else text)
        except (ValueError, SyntaxError):
            value = text
        arguments[name.replace("-", "_")] = value
    return arguments
