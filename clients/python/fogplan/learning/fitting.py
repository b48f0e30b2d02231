"""Fits a model to the evidence of all the episodes: its findings, its rewards and its objective."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from statistics import mode
from typing import Any, NamedTuple

from fogplan.learning.evidence import Evidence
from fogplan.learning.objective import Objective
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
from fogplan_core.belief.examples import NO_EVENT, Effect, Example
from fogplan_core.limits import MAX_STEP
from fogplan_core.world.effects.base import amounts
from fogplan_core.world.legend import is_of_class
from fogplan_core.world.model import World
from fogplan_core.world.tiles import Tile
from fogplan_monitor.learn.classes import changed_tile
from fogplan_monitor.learn.hypotheses import Hypothesis
from fogplan_monitor.learn.induction import Finding, induce
from fogplan_monitor.learn.numbering import Numbering
from fogplan_monitor.learn.prior import UNEXPLAINED, Noise
from fogplan_monitor.learn.proposals.tiles import LONGEST_DELAY

_POSSIBLE = 0.015  # the least probability of an example that counts as predicted
# A type changes by itself if rules fail to explain this share of a sample of its changes.
_SAMPLE, _MOST_UNEXPLAINED = 30, 0.7
# A predicted effect may seem to fail because a step was misread, and more so where actions slip.
_MISREAD, _MISREAD_PER_SLIP = 1e-3, 0.02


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
    explained_endings: set[int]  # the episodes whose ending a rule or a trait explains
    explained_moves: set[
        tuple[int, int]
    ]  # the episode and the time of each unusual move that a rule explains
    rewards: RewardHistory
    maximises_return: bool
    step_reward: float
    counter_changes: dict[str, int]  # what each step adds to each observed counter that nothing declares


class Fitter:
    """Induces findings from the episodes before `first_held_out`, and predicts the rest.

    `changes_by_itself` says for each type whether it changes by itself. The fitter adds to it.
    """

    def __init__(
        self,
        evidence: Sequence[Evidence],
        world: World,
        numbering: Numbering,
        changes_by_itself: dict[str, bool],
        first_held_out: int | None = None,
    ) -> None:
        self._evidence, self._world, self._numbering = evidence, world, numbering
        self._changes_by_itself, self._unlearned = changes_by_itself, list[Miss]()
        self._explained_moves: set[tuple[int, int]] = set()
        self._has_experiments = any(each.episode.is_experiment for each in evidence)
        self._first_held_out = len(evidence) if first_held_out is None else first_held_out
        self._noise = Noise(
            numbering.slips(), change=UNEXPLAINED, absence=_MISREAD + _MISREAD_PER_SLIP * numbering.noise
        )

    def model(self, is_mission_fixed: bool, presumes_losses: bool) -> Model:
        """With `presumes_losses`, an ending that pays no more than a usual step is taken for a loss."""
        evidence, (verdicts, history) = self._evidence, verdicts_of(self._evidence)
        findings, misses = self.induce(self._motion_and_change_examples())
        misses += self._unlearned
        usual = {
            name: change for name, change in usual_changes(evidence).items() if not self._is_declared(name)
        }
        for name, change in usual.items():
            more, missed = self.induce(counter_examples(each, name, change) for each in evidence)
            findings, misses = findings + more, misses + missed

        rewards, reward_findings, reward_misses = Rewards(evidence), list[Finding](), list[Miss]()
        objective = Objective(evidence, self._world, rewards, verdicts, self._has_chance(findings))
        if is_mission_fixed and objective.may_be_return():
            reward_findings, reward_misses = self.induce(map(rewards.examples, evidence))
            unexplained_steps = {miss[:2] for miss in reward_misses if miss.example.is_change}
            if not objective.is_return(reward_findings, unexplained_steps):
                reward_findings = []
        maximises_return = bool(reward_findings) or self._world.declared.objective == "return"

        endings = []
        for each, won in zip(evidence, verdicts, strict=True):
            if won is None and presumes_losses and history.is_matched(each.episode.rewards[-1]):
                won = False
            if maximises_return:
                is_win_explained, is_mission_bound = bool(each.exits), False
            else:
                # Where missions change and are not understood, what wins is their meaning, and no rule.
                has_meaning = not is_mission_fixed and not each.has_goal
                is_win_explained = is_won_by_goal(each, won) or has_meaning
                is_mission_bound = each.has_goal or has_meaning
            endings.append(list(ending_examples(each, won, not is_win_explained, is_mission_bound)))
        ending_findings, missed = self.induce(endings)
        with_ending = {
            index for index, examples in enumerate(endings) if examples and examples[-1][1].is_change
        }
        if reward_findings:
            reward_findings, reward_misses = _with_rewards_of_losses(
                reward_findings, reward_misses, ending_findings, objective.losses(), rewards
            )
        return Model(
            findings=[*findings, *reward_findings, *ending_findings],
            misses=misses + reward_misses + missed,
            verdicts=verdicts,
            explained_endings=with_ending - {miss.episode for miss in missed if miss.example.is_change},
            explained_moves=self._explained_moves,
            rewards=history,
            maximises_return=maximises_return,
            step_reward=rewards.usual if reward_findings else 0,
            counter_changes=usual,
        )

    def induce(self, by_episode: Iterable[Iterable[tuple[int, Example]]]) -> tuple[list[Finding], list[Miss]]:
        """The findings for each episode's examples, and the examples that those fail to predict."""
        places = defaultdict[Example, list[tuple[int, int]]](list)
        for episode, examples in enumerate(by_episode):
            for time, example in examples:
                places[example].append((episode, time))
        counted = [
            each._replace(times=count)
            if (count := sum(episode < self._first_held_out for episode, _ in where)) != 1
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

    def _motion_and_change_examples(self) -> list[Timed]:
        """Each episode's examples of motion and changes, except for types that change by themselves."""
        changes = defaultdict[str, list[tuple[int, int]]](list)
        for episode, each in enumerate(self._evidence):
            for time, example in each.examples:
                if example.is_change and (tile := changed_tile(example.causes[0])):
                    changes[tile.kind].append((episode, time))
        for kind, places in changes.items():
            if len(places) > _SAMPLE and kind not in self._changes_by_itself:
                self._changes_by_itself[kind] = self._is_mostly_unexplained(kind, sorted(places)[_SAMPLE])
        self_changing = {
            kind for kind, changes_by_itself in self._changes_by_itself.items() if changes_by_itself
        }
        self._unlearned = [
            Miss(episode, time, example)
            for episode, each in enumerate(self._evidence)
            for time, example in each.examples
            if example.is_change and _changed_type(example) in self_changing
        ]
        return change_examples(self._evidence, lambda kind: kind not in self_changing)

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

    def _has_chance(self, findings: list[Finding]) -> bool:
        return bool(self._numbering.noise) or any(each.hypothesis.chance < 1 for each in findings)


def _with_rewards_of_losses(
    findings: list[Finding],
    misses: list[Miss],
    endings: list[Finding],
    losses: dict[tuple[int, int], Evidence],
    rewards: Rewards,
) -> tuple[list[Finding], list[Miss]]:
    """The findings and the misses about rewards, once each learned cause of a loss has a reward.

    A cause without one gets the commonest last reward of the lost episodes whose last step had its event
    and tile, leaving out the rewards that a rule explains.
    """
    unexplained = {miss[:2] for miss in misses if miss.example.is_change}
    rewarded_events = {(each.on, each.value_of("tile")) for each, *_ in findings}
    for ending in endings:
        each = ending.hypothesis
        if each.effect.value != "lost" or (each.on, each.value_of("tile")) in rewarded_events:
            continue
        amounts = {
            last_step: rewards.of_ending(loss)
            for last_step, loss in losses.items()
            if _may_have_ended(each, loss) and (last_step in unexplained or not rewards.of_ending(loss))
        }
        if amounts and (commonest := mode(amounts.values())):
            hypothesis = each._replace(aspect="reward", effect=Effect("reward", commonest))
            findings = [*findings, ending._replace(hypothesis=hypothesis)]
            misses = [miss for miss in misses if amounts.get(miss[:2]) != commonest]
    return findings, misses


def _may_have_ended(hypothesis: Hypothesis, evidence: Evidence) -> bool:
    """Whether the last step of an episode had the event and the tile that a hypothesis is about."""
    tile: Any = hypothesis.value_of("tile") or Tile()
    events = (each.event for each in (*evidence.moments[-1].occurrences, *evidence.moments[-1].contacts))
    return any(event.on == hypothesis.on and is_of_class(event.tile, tile) for event in events)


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
