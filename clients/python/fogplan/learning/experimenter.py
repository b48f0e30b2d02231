"""Plays an environment in order to learn it. It alternates experiments with tests of what it has learned."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from random import Random
from typing import TYPE_CHECKING, Any, NamedTuple

from fogplan.agent import Agent
from fogplan.functions import ObserveFunction
from fogplan.layout.check import is_unreadable
from fogplan.layout.walks import LayoutLearner
from fogplan.learning.learner import WorldLearner
from fogplan.learning.probes import Probes
from fogplan.learning.recording import Episode, play
from fogplan.learning.worlds import is_established
from fogplan.observations import whole_number
from fogplan.success import SuccessTest, load_test
from fogplan_core.belief import Plan, WatchdogState
from fogplan_core.belief.ledger import LearnedModel, Ledger
from fogplan_core.belief.parts import TriedEvent
from fogplan_core.errors import InvalidInput
from fogplan_core.goal import Goal
from fogplan_core.limits import MAX_ACTIONS, MAX_TESTS
from fogplan_core.observation import Observation
from fogplan_core.options import Lessons, Options
from fogplan_core.planning import Decision
from fogplan_core.world.model import World
from fogplan_core.world.rows import Traits
from fogplan_planner.goals import first_context
from fogplan_planner.mission import compile_mission

if TYPE_CHECKING:
    from fogplan.trace.recorder import Recorder

# While it wins, it stops experimenting after this many episodes of experiments that have taught nothing.
_PATIENCE = 3
_STUCK_AFTER = 4  # episodes, from which a lack of wins makes it doubt more
_MOST_CHASES = 3
_EXPERIMENT_STEPS = 300  # in one episode, once a way to win is known
_ROUNDS = 2  # times in one episode that all the experiments may be made again
_RANDOM_STEPS = 100  # that it takes after those, while it does not win
_REFIT_GROWTH = 1.15  # the model is fitted again once there are this many times as many episodes


class EpisodeResult(NamedTuple):
    won: bool | None  # None if it cannot be told
    steps: int
    is_experiment: bool  # it was spent on experiments, and did not pursue the goal
    is_terminated: bool


class Experimenter:
    """Plays the episodes, and gives them to its `learner`."""

    def __init__(
        self,
        env: Any,
        world: World | str | os.PathLike[str] | None = None,
        mission: str | None = None,
        success: SuccessTest | str | None = None,
        explain: bool = False,
        observe: ObserveFunction | str | None = None,
    ) -> None:
        """With `explain`, decisions have the candidates and the costs that a trace shows."""
        self._env, self._mission, self._success = env, mission, load_test(success)
        count = whole_number("env.action_space.n", getattr(env.action_space, "n", None), 1, MAX_ACTIONS)
        known = World.named(world or "minigrid").with_registered_names()
        self.learner = WorldLearner(known, count, mission)
        self.agent = Agent(
            world=self.learner.base,
            mission=mission,
            observe=observe,
            experiment=True,
            explain=explain,
            costs=explain,
        )
        self._layouts = LayoutLearner(env, self.learner.base, self.agent.observe)
        self._trusts_actions = bool(known.declared.actions)
        self._begin()

    def _begin(self) -> None:
        self._results: list[EpisodeResult] = []
        self._probes, self._world = Probes(self._trusts_actions), self.learner.base
        self._tests: dict[str, tuple[TriedEvent, ...]] = {}  # the experiments made, by unknown mission
        self._tests_key, self._is_experiment, self._has_goal, self._rounds = "", False, False, 0
        self._random_steps = 0  # that this episode may still take
        self._fruitless = 0  # episodes of experiments since the model last changed
        self._fitted, self._is_stale = 0, False  # the episodes that the model was fitted to; there is news
        self._chases = Counter[str]()  # episodes that were spent on stepping on each type

    def train(self, episodes: int, seed: int, recorder: "Recorder | None" = None) -> Iterator[EpisodeResult]:
        """Play the episodes, on consecutive seeds, and yield each result. `recorder` wraps `agent`."""
        self._random = Random(seed)
        for index in range(whole_number("episodes", episodes, 1, 1 << 20)):
            episode = self._play(seed + index, recorder)
            result = EpisodeResult(episode.won, episode.steps, self._is_experiment, episode.terminated)
            self._results.append(result)
            episode.is_experiment = self._is_experiment
            self.learner.add(episode)
            is_last, has_doubts = index == episodes - 1, bool(self.agent.layout_check.last_evidence)
            if not (has_doubts and self._revise_layout(seed + index)) and not is_last:
                self._refit(episode)
            if (
                self.learner.numbering.actions != self.learner.base.parts.actions
                and not self._layouts.searches
            ):
                self._revise_layout(seed + index)
            if is_last and not self.learner.episodes:
                self.learner.add(episode)
            yield result

    def _play(self, seed: int, recorder: "Recorder | None") -> Episode:
        """Play one episode. If an image is refused, play it again under a layout that reads it."""
        while True:
            try:
                return play(
                    self._env,
                    self.agent,
                    seed,
                    self._choose,
                    success=self._success,
                    recorder=recorder,
                    settings=self._settings,
                    should_stop=self._should_stop,
                )
            except InvalidInput as error:
                if not (is_unreadable(error) and self._revise_layout(seed)):
                    raise

    def _refit(self, episode: Episode) -> None:
        """Fit the model again, if the episodes since the last fit may have taught something."""
        learner = self.learner
        self._is_stale |= self._is_experiment or bool(episode.surprises) or not episode.won
        self._fruitless += self._is_experiment
        is_due = len(learner.episodes) >= _REFIT_GROWTH * self._fitted
        if self._is_stale and is_due:
            before = self._summary()
            learner.fit()
            self._fitted, self._is_stale = len(learner.episodes), False
            if self._summary() != before:
                self._fruitless = 0

    def _summary(self) -> object:
        """What the model says, without its probabilities and its counts."""
        model, numbering = self.learner.model, self.learner.numbering
        return model and (
            numbering.actions,
            numbering.proven,
            {each._replace(chance=1) for each, *_ in model.findings},
        )

    def _settings(self, first: Observation) -> Mapping[str, Any]:
        """Choose what the episode is for, and return the arguments of `agent.reset`."""
        learner, text = self.learner, first.mission if self._mission is None else self._mission
        tentative = learner.tentative_world()
        goal = first_context(text, Options(world=tentative, experiment=True)).goal
        self._has_goal = bool(goal.stages) or tentative.declared.objective == "return"
        self._is_experiment, self._rounds = not self._has_goal or self._is_experiment_due(), 0
        if not self._is_experiment:
            return {"world": tentative, "keep_rules": self._carry_over(tentative, first)}
        if wanted := [each for each in learner.types_to_step_on() if self._chases[each] < _MOST_CHASES]:
            # The planner makes no experiment on what moves or kills, but it can pursue that as a goal.
            self._chases[wanted[0]] += 1
            self._fruitless, self._rounds = 0, _ROUNDS
            world = tentative.with_rows(
                [Traits(wanted[0], walkable=True, deadly=False)], objective="mission", step_reward=0
            )
            chase = Goal(compile_mission(f"step on a {wanted[0]}", world).stages, goal.never)
            return {"world": world, "goal": chase, "keep_rules": self._carry_over(world, first)}
        recent = [each for each in self._results if not each.is_experiment][-2:]
        is_stuck = len(self._results) >= _STUCK_AFTER and not any(
            each.won for each in recent or self._results
        )
        attempt = sum(each.is_experiment for each in self._results) if is_stuck else 0
        world = learner.experimental_world(attempt, doubted_deaths=3 if is_stuck else 1)
        self._random_steps = _RANDOM_STEPS * is_stuck
        self._probes.begin(learner.numbering, learner.base, world, self._random, is_stuck)
        return {"world": world, "goal": Goal(never=goal.never), "keep_rules": self._carry_over(world, first)}

    def _is_experiment_due(self) -> bool:
        if not self._results or self._results[-1].is_experiment:
            return not self._results
        model = self.learner.model
        is_open = bool(model and not all(map(is_established, model.findings)))
        return not self._results[-1].won or self._fruitless < _PATIENCE * (1 + is_open)

    def _carry_over(self, world: World, first: Observation) -> bool:
        """Leave the agent with no more than its list of experiments. Returns whether it can keep that."""
        belief, key = self.agent.belief, self.learner.unknown_mission(Episode([first]))
        is_same, self._world = world.parts.actions == self._world.parts.actions, world
        if belief and is_same:
            made = (*self._tests.get(self._tests_key, ()), *Lessons.of(belief).tests)
            self._tests[self._tests_key] = tuple({each[:3]: each for each in made}.values())[:MAX_TESTS]
            ledger = Ledger(model=LearnedModel(noisy=bool(self.learner.numbering.noise)))
            self.agent.belief = belief._replace(
                ledger=ledger, tests=self._tests.get(key, ()), timers=(), entities=()
            )
        else:
            self._tests.clear()
        self._tests_key = key
        return is_same

    def _choose(self, decision: Decision) -> int | None:
        """An action in place of the advised one. Once every experiment has been made, they are made again."""
        if not self._is_experiment:
            return None
        if (probe := self._probes.choose(self.agent)) is not None:
            return probe
        if decision.action is None and self._rounds < _ROUNDS and (belief := self.agent.belief):
            self._rounds += 1
            ledger = belief.ledger._replace(trials=())
            self.agent.belief = belief._replace(
                tests=(), plan=Plan(), watchdog=WatchdogState(), ledger=ledger
            )
            return decision.idle_action
        if decision.action is None and self._random_steps:
            self._random_steps -= 1
            return self._random.randrange(len(self._world.parts.actions))
        return None

    def _should_stop(self, steps: int) -> bool:
        return self._is_experiment and self._has_goal and steps >= _EXPERIMENT_STEPS

    def _revise_layout(self, seed: int) -> bool:
        """Start afresh under another encoding, if one explains the steps far better. Returns whether so."""
        check = self.agent.layout_check
        encoding, check.last_evidence = self._layouts.revise(check.last_evidence, seed), ()
        if encoding:
            self.agent.use_encoding(encoding)
            self.learner.begin(self.learner.base.with_rows((), encoding=encoding))
            self._begin()
        return encoding is not None
