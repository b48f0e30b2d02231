"""One demonstration: play it, or check that it still replays."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from copy import copy
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from fogplan import Agent, Decision, InvalidInput
from fogplan.observations import read_mission
from fogplan_lab.datasets.advice import NO_ADVICE, advice_columns
from fogplan_lab.datasets.chat_columns import chat_columns
from fogplan_lab.datasets.drops import cause_of_failure
from fogplan_lab.datasets.views import StoredView, viewed
from fogplan_lab.episode import AgentSettings, Watcher, play
from fogplan_lab.referee import Referee
from fogplan_lab.scenario import Scenario
from fogplan_lab.shocks.base import Env

OBSERVED = "image", "direction", "mission"

# Columns of one episode, or of a block's end to end. Each has a row for each observation; the last row
# of what belongs to a step is padding.
Columns = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Recipe:
    """The options that decide what a seed's demonstration is, and whether it is kept."""

    scenarios: tuple[Scenario, ...]
    first_seed: int = 0
    agent: AgentSettings = field(default_factory=AgentSettings)
    noise: float = 0
    view: str = "symbols"
    keep_failures: bool = False
    keep_abstentions: bool = False
    sentences: bool = False
    chats: bool = False  # each view is put into words too
    max_tokens: int | None = None  # of a chat; with a limit, so is what the expert remembers

    def settings(self) -> dict[str, Any]:
        # A server's address may change between runs, and is nothing to publish.
        return asdict(replace(self, agent=replace(self.agent, connect=None)))

    @contextmanager
    def tapes(self) -> Iterator[list["Tape"]]:
        with ExitStack() as opened:
            yield [opened.enter_context(Tape(each.make(), self.view)) for each in self.scenarios]


class Tape(gym.Wrapper[Any, Any, Any, Any]):
    """Passes observations on as they are, and keeps the episode in the view that is stored."""

    def __init__(self, env: Env, view: str) -> None:
        super().__init__(env)
        self.viewed: Any = viewed(env, view)
        self._look = self.viewed.observation if isinstance(self.viewed, StoredView) else copy

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        observation, info = self.env.reset(seed=seed, options=options)
        self._seed, self._seen = seed, [self._look(observation)]
        self._steps: list[tuple[Any, ...]] = []
        return observation, info

    def step(self, action: Any) -> Any:
        observation, reward, terminated, truncated, _ = outcome = self.env.step(action)
        self._seen.append(self._look(observation))
        self._steps.append((action, reward, terminated, truncated))
        return outcome

    def columns(self) -> Columns:
        actions, rewards, terminated, truncated = zip(*self._steps, (0, 0, False, False), strict=True)
        return {
            "seed": np.full(len(self._seen), self._seed),
            **_observed(self._seen),
            "action": np.array(actions, np.int64),
            "reward": np.array(rewards, np.float64),
            "terminated": np.array(terminated, bool),
            "truncated": np.array(truncated, bool),
        }


def _observed(seen: Sequence[Any]) -> Columns:
    if not isinstance(seen[0], dict):
        return {"image": np.array(seen)}
    if "image" not in seen[0]:
        raise InvalidInput(
            "observation",
            "only an array, or a dict with 'image', can be collected; record other observations with "
            "ExpertWrapper, or add the advice to a dataset of them with `fogplan label`",
        )
    return {
        name: np.array(
            [read_mission(each[name]).encode() if name == "mission" else each[name] for each in seen]
        )
        for name in OBSERVED
        if name in seen[0]
    }


def record(
    recipe: Recipe, tape: Tape, referee: Referee, expert: Agent, seed: int, watch: Watcher
) -> Columns | str:
    """The seed's demonstration, or else the cause for which it is dropped."""
    beliefs: list[Any] = []

    def keep_belief(decision: Decision) -> None:
        watch(decision)
        beliefs.append(expert.belief)

    steps = list(play(tape, expert, seed, recipe.noise, keep_belief if recipe.chats else watch, referee))
    if steps[-1].won is None and not recipe.keep_failures:
        raise InvalidInput(
            "success",
            f"it cannot be told whether seed {seed} was won; give a test with --success MODULE:FUNCTION, "
            'set info["is_success"] in the environment, or pass --keep-failures to keep every episode',
        )
    if not (steps[-1].won or recipe.keep_failures):
        return cause_of_failure(steps[-1], expert)
    advice = advice_columns(
        [step.decision for step in steps], expert.belief, recipe.sentences, recipe.agent.costs
    )
    if NO_ADVICE in advice["advised_action"][:-1] and not recipe.keep_abstentions:
        return "abstained"
    if recipe.chats:
        seen = [step.observation for step in steps]
        advice |= chat_columns(seen, beliefs, recipe.agent.observe, recipe.max_tokens is not None)
    return tape.columns() | advice


def replays(tape: Tape, episode: Columns) -> bool:
    tape.reset(seed=int(episode["seed"][0]))
    for action in episode["action"][:-1].tolist():
        if any(tape.step(action)[2:4]):
            break
    return all(np.array_equal(column, episode.get(name, ())) for name, column in tape.columns().items())
