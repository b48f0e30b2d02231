"""Fits a model to the evidence of all the episodes: its findings, its rewards and its objective."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

from fogplan.last_step import LastStep
from fogplan.learning.evidence import Evidence
from fogplan.learning.outcomes import (
    Rewards,
    Timed,
    counter_examples,
    ending_examples,
    is_won_by_goal,
    usual_changes,
    verdicts_of,
)
from fogplan.rewards import RewardHistory
from fogplan_core.belief.examples import NO_EVENT, Example
from fogplan_core.limits import MAX_STEP
from fogplan_core.world.effects.base import amounts
from fogplan_core.world.model import World
from fogplan_core.world.rows import Row
from fogplan_core.world.tiles import Tile
from fogplan_monitor.learn.classes import changed_tile
from fogplan_monitor.learn.induction import Finding, induce
from fogplan_monitor.learn.numbering import Numbering
from fogplan_monitor.learn.prior import Noise
from fogplan_monitor.learn.proposals.tiles import LONGEST_DELAY

_LEAST_EXPLAINED = 0.8  # the share of the rewards that rules must explain, for rewards to be the objective
_POSSIBLE = 0.015  # the least probability of an example that counts as predicted
# A type changes by itself if rules fail to explain this share of a sample of its changes.
_SAMPLE, _MOST_UNEXPLAINED = 30, 0.7
_UNEQUAL = 1.5  # the ratio beyond which it matters which of two wins is sought


class Miss(NamedTuple):
    """An example that the model gives no probability."""

    episode: int
    time: int
    example: Example


class Model(NamedTuple):
    """All that has been fitted, with hypotheses that are still open."""

    findings: list[Finding]
    misses: list[Miss]
    verdicts: list[bool | None]  # of each episode
    foretold_endings: set[int]  # the episodes whose ending a rule or a trait explains
    explained_moves: set[
        tuple[int, int]
    ]  # the episode and the time of each unusual move that a rule explains
    rewards: RewardHistory
    maximises_return: bool
    step_reward: float
    counter_drifts: dict[str, int]  # what each step adds to each observed counter that nothing declares


class Fitter:
    """Induces findings from the episodes before `held_out`, and predicts the rest.

    `is_restless` says for each type whether it changes by itself. The fitter adds to it.
    """

    def __init__(
        self,
        evidence: Sequence[Evidence],
        world: World,
        numbering: Numbering,
        is_restless: dict[str, bool],
        held_out: int | None = None,
    ) -> None:
        self._evidence, self._world, self._numbering = evidence, world, numbering
        self._is_restless, self._unlearned = is_restless, list[Miss]()
        self._explained_moves: set[tuple[int, int]] = set()
        self._has_experiments = any(each.episode.is_experiment for each in evidence)
        self._held_out = len(evidence) if held_out is None else held_out
        self._noise = Noise(numbering.slips(), change=1e-5, absence=1e-3 + numbering.noise / 50)

    def model(self, is_mission_fixed: bool, presumes_losses: bool) -> Model:
        """With `presumes_losses`, an ending that pays no more than a usual step is taken for a loss."""
        evidence, (verdicts, history) = self._evidence, verdicts_of(self._evidence)
        findings, misses = self.induce(self._structure())
        misses += self._unlearned
        drifts = {
            name: usual for name, usual in usual_changes(evidence).items() if not self._is_declared(name)
        }
        for name, usual in drifts.items():
            more, missed = self.induce(counter_examples(each, name, usual) for each in evidence)
            findings, misses = findings + more, misses + missed

        rewards, paying = Rewards(evidence), list[Finding]()
        if is_mission_fixed and rewards.is_steady and self._rewards_may_matter(rewards, verdicts, findings):
            paying, missed = self.induce(map(rewards.examples, evidence))
            misses += missed
            paid = sum(bool(rewards.amount(moment)) for each in evidence for moment in each.moments)
            is_explained = sum(miss.example.is_change for miss in missed) <= (1 - _LEAST_EXPLAINED) * paid
            paying = (
                paying if is_explained and self._rewards_matter(rewards, paying, verdicts, findings) else []
            )
        maximises_return = bool(paying) or self._world.declared.objective == "return"

        endings = []
        for each, won in zip(evidence, verdicts, strict=True):
            is_presumed = won is None and presumes_losses and history.is_matched(each.episode.rewards[-1])
            learns_win = (
                not each.exits
                if maximises_return
                else not (is_won_by_goal(each, won) or (not is_mission_fixed and not each.has_goal))
            )
            is_mission_bound = not maximises_return and (each.has_goal or not is_mission_fixed)
            endings.append(
                list(ending_examples(each, False if is_presumed else won, learns_win, is_mission_bound))
            )
        ending, missed = self.induce(endings)
        foretold = {index for index, examples in enumerate(endings) if examples and examples[-1][1].is_change}
        foretold -= {miss.episode for miss in missed if miss.example.is_change}
        return Model(
            [*findings, *paying, *ending],
            misses + missed,
            verdicts,
            foretold,
            self._explained_moves,
            history,
            maximises_return,
            rewards.usual * bool(paying),
            drifts,
        )

    def induce(self, by_episode: Iterable[Iterable[tuple[int, Example]]]) -> tuple[list[Finding], list[Miss]]:
        """The findings for each episode's examples, and the examples that those fail to predict."""
        places = defaultdict[Example, list[tuple[int, int]]](list)
        for episode, examples in enumerate(by_episode):
            for time, example in examples:
                places[example].append((episode, time))
        counted = [
            each._replace(times=count)
            if (count := sum(episode < self._held_out for episode, _ in where)) != 1
            else each
            for each, where in places.items()
        ]
        findings, probabilities = induce(
            counted, self._world, self._noise, is_dynamic=True, is_cautious=not self._has_experiments
        )
        for each, probability in zip(places, probabilities.tolist(), strict=True):
            if each.is_change and each.causes[0].aspect == "motion" and probability >= _POSSIBLE:
                self._explained_moves.update(places[each])
        slips = dict(self._numbering.slips()) if self._numbering.noise else {}
        missed = (
            each
            for each, probability in zip(places, probabilities.tolist(), strict=True)
            if probability < _POSSIBLE
        )
        return list(findings), [
            Miss(*place, each)
            for each in missed
            if slips.keys().isdisjoint(each.slips)
            for place in places[each]
            if each.is_change or place not in self._explained_moves
        ]

    def _structure(self) -> list[Timed]:
        """Each episode's examples of motion and changes, except for types that change by themselves."""
        changes = defaultdict[str, list[tuple[int, int]]](list)
        for episode, each in enumerate(self._evidence):
            for time, example in each.examples:
                if example.is_change and (tile := changed_tile(example.causes[0])):
                    changes[tile.kind].append((episode, time))
        for kind, places in changes.items():
            if len(places) > _SAMPLE and kind not in self._is_restless:
                self._is_restless[kind] = self._is_mostly_unexplained(kind, sorted(places)[_SAMPLE])
        restless = {kind for kind, is_restless in self._is_restless.items() if is_restless}
        self._unlearned = [
            Miss(episode, time, example)
            for episode, each in enumerate(self._evidence)
            for time, example in each.examples
            if example.is_change and _changed_type(example) in restless
        ]
        return change_examples(self._evidence, lambda kind: kind not in restless)

    def _is_mostly_unexplained(self, kind: str, end: tuple[int, int]) -> bool:
        """Whether rules fail to explain most of the changes to a type, up to an episode and a time."""
        by_episode = enumerate(change_examples(self._evidence[: end[0] + 1], lambda other: other == kind))
        sample = (
            [(time, each) for time, each in examples if (episode, time) < end]
            for episode, examples in by_episode
        )
        return sum(miss.example.is_change for miss in self.induce(sample)[1]) > _MOST_UNEXPLAINED * _SAMPLE

    def _is_declared(self, counter: str) -> bool:
        return any(
            counter in dict((*amounts(rule.adds), *amounts(rule.sets))) for rule in self._world.parts.rules
        )

    def _rewards_may_matter(
        self, rewards: Rewards, verdicts: list[bool | None], findings: list[Finding]
    ) -> bool:
        """Whether anything pays but the goal that the agent was given, or there is a reason to weigh that."""
        rows: tuple[Row, ...] = (*self._world.parts.tiles, *self._world.parts.rules)
        if any(row.cost for row in rows):
            return False  # the objective "return" cannot count those
        pays_otherwise = any(
            won and not is_won_by_goal(each, won) for each, won in zip(self._evidence, verdicts, strict=True)
        )
        return (
            pays_otherwise
            or self._pays_on_the_way(rewards)
            or self._weighs_risk(rewards, findings)
            or self._world.declared.objective == "return"
        )

    def _pays_on_the_way(self, rewards: Rewards) -> bool:
        return any(
            rewards.amount(moment)
            for each in self._evidence
            for moment in each.moments[: -1 if each.episode.terminated else None]
        )

    def _weighs_risk(self, rewards: Rewards, findings: list[Finding]) -> bool:
        """Whether there is chance and a step or a loss costs something, so that risks must be weighed."""
        has_costs = rewards.usual or any(rewards.amount(each.moments[-1]) < 0 for each in self._evidence)
        return bool(
            has_costs and (self._numbering.noise or any(each.hypothesis.chance < 1 for each in findings))
        )

    def _rewards_matter(
        self, rewards: Rewards, paying: list[Finding], verdicts: list[bool | None], findings: list[Finding]
    ) -> bool:
        """Whether to meet the goal soon and safely is not the same as to earn most."""
        if self._world.declared.objective == "return":
            return True
        gains = [each for each in paying if (each.hypothesis.effect.value or 0) > 0]
        by_event: dict[Any, float] = {
            (each.on, each.value_of("tile")): each.effect.value
            for each, support, _ in gains
            if each.chance == 1 and support.confirmed > 1
        }
        is_unequal = bool(by_event) and max(by_event.values()) > _UNEQUAL * min(by_event.values())
        is_decoy = any(
            each.has_goal and each.last_step == LastStep.MET and each.episode.terminated and won is False
            for each, won in zip(self._evidence, verdicts, strict=True)
        )
        return bool(gains) and (
            is_unequal or is_decoy or self._pays_on_the_way(rewards) or self._weighs_risk(rewards, findings)
        )


def change_examples(evidence: Sequence[Evidence], is_wanted: Callable[[str], bool]) -> list[Timed]:
    """Each episode's examples, with the cases in which a tile did not change.

    `is_wanted` is given the type that an example is about the change of, or "" if it is about something else.
    """
    changes = (example for each in evidence for _, example in each.examples if example.is_change)
    causes = (cause for example in changes for cause in example.causes if cause.event.on != NO_EVENT)
    targets = sorted(
        {cause.target for cause in causes if cause.aspect == "turns_into" and is_wanted(cause.target.kind)}
    )
    # A change that is soon undone may never be seen, so only a prompt look shows that there was none.
    soon: dict[Tile, int] = {}
    for run in (run for each in evidence for run in each.sightings.restorations):
        if run.previous and run.tile.kind != "empty" and is_wanted(run.tile.kind):
            soon[run.tile] = min(soon.get(run.tile, LONGEST_DELAY), run.times[0] - run.previous.times[0])

    def examples(each: Evidence) -> Timed:
        yield from ((time, example) for time, example in each.examples if is_wanted(_changed_type(example)))
        unchanged = (
            each.sightings.unchanged_remotely(each.occurrences, tile, soon.get(tile, MAX_STEP))
            for tile in targets
        )
        for example in chain(*unchanged, each.sightings.lasting_changes(each.occurrences, set(soon))):
            occasion = example.causes[0].event.occasion
            yield occasion.time if occasion else 0, example

    return list(map(examples, evidence))


def _changed_type(example: Example) -> str:
    return (changed_tile(example.causes[0]) or Tile()).kind
