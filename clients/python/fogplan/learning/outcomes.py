"""Examples of endings, rewards and observed counters, read against what is usual in all the episodes."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from statistics import fmean

from fogplan.last_step import LastStep
from fogplan.learning.evidence import Evidence, Moment
from fogplan.rewards import RewardHistory
from fogplan.success import infer
from fogplan_core.belief.examples import NO_EFFECT, Effect, Example
from fogplan_core.world.tiles import KIND_NAMES
from fogplan_monitor.learn.proposals.outcomes import is_wrong_choice, outcome_examples
from fogplan_monitor.learn.step import EMPTY

Timed = Iterator[tuple[int, Example]]  # each example with its time
_WON, _LOST = Effect("ends", "won"), Effect("ends", "lost")
_DIGITS = 6
# With more different rewards than this, those whose ratio is below _ALIKE are taken for one, as for a win
# that pays less the later it comes.
_MOST_AMOUNTS, _ALIKE = 8, 1.4


def verdicts_of(evidence: Sequence[Evidence]) -> tuple[list[bool | None], RewardHistory]:
    """Whether each episode was won, judged with hindsight, and the statistics of all their rewards."""
    history = RewardHistory()
    for each in evidence:
        for reward in each.episode.rewards[: -1 if each.episode.terminated else None]:
            history.add(reward)

    def verdict(each: Evidence) -> bool | None:
        episode, reward = each.episode, each.episode.rewards[-1]
        if episode.stated_won is not None:
            return episode.stated_won
        found = infer(each.last_step, reward, episode.terminated, history)
        return True if found is None and episode.terminated and history.bonus(reward) > 0 else found

    # The first pass finds what wins pay, which the verdict on an unpaid ending depends on.
    list(map(verdict, evidence))
    return list(map(verdict, evidence)), history


def is_won_by_goal(evidence: Evidence, won: bool | None) -> bool:
    """Whether the episode was won by meeting the goal that the agent was given."""
    return bool(won) and evidence.has_goal and evidence.last_step == LastStep.MET


def ending_examples(evidence: Evidence, won: bool | None, learns_win: bool, is_mission_bound: bool) -> Timed:
    """Examples of the steps that the episode survived, and of its last one.

    With `is_mission_bound`, what wins and loses may depend on a mission that changes.
    """
    # A failed entry counts against a win on entering, and not against a loss.
    yield from evidence.failed_entries("ends", (NO_EFFECT, _LOST))
    for time, moment in enumerate(evidence.moments, 1):
        examples: Iterable[Example] = ()
        suspects = evidence.exits or [*moment.occurrences, *moment.contacts]
        # That every step or turn ends the episode would leave the agent no way to find out otherwise.
        suspects = [each for each in suspects if each.event[:2] not in (("step", EMPTY), ("turn", EMPTY))]
        is_ending = time == len(evidence.moments) and evidence.episode.terminated
        if is_ending and won is not None:
            # A win counts against a loss by the same events, and the reverse. An ending comes before "tick".
            acts = (each for each in moment.occurrences if each.event.on != "tick")
            outcome = _WON if won else _LOST
            yield from ((time, each) for each in outcome_examples(acts, "ends", (NO_EFFECT, outcome)))
        if not is_ending:
            examples = outcome_examples(moment.occurrences, "ends", (NO_EFFECT,))
        elif won:
            examples = outcome_examples(
                suspects if learns_win else moment.occurrences,
                "ends",
                (_WON,) if learns_win else (NO_EFFECT, _WON),
            )
        elif won is False and not (is_mission_bound and is_wrong_choice(suspects)):
            # A mission may also forbid going to one of MiniGrid's own things.
            causes = (
                each
                for each in suspects
                if not (is_mission_bound and each.event.on == "near" and each.event.tile.kind in KIND_NAMES)
            )
            examples = outcome_examples(causes, "ends", (_LOST,))
        yield from ((time, each) for each in examples)


class Rewards:
    """The reward of a usual step, and the amounts by which the others differ from it."""

    def __init__(self, evidence: Sequence[Evidence]) -> None:
        rewards = Counter(round(moment.reward, _DIGITS) for each in evidence for moment in each.moments)
        ((self.usual, count),) = rewards.most_common(1)
        self.is_steady = 2 * count > rewards.total()
        del rewards[self.usual]
        groups = [[reward] for reward in sorted(rewards)[:1]]
        for lower, higher in pairwise(sorted(rewards)):
            ratio = (higher - self.usual) / (lower - self.usual)
            is_rare = len(rewards) > _MOST_AMOUNTS and min(rewards[lower], rewards[higher]) <= 2
            if is_rare and 1 / _ALIKE < ratio < _ALIKE:
                groups[-1].append(higher)
            else:
                groups.append([higher])
        self._amounts = {
            reward: round(fmean(group, [rewards[each] for each in group]) - self.usual, _DIGITS)
            for group in groups
            for reward in group
        }
        self._at_endings = Counter(
            self.amount(each.moments[-1]) for each in evidence if each.episode.terminated
        )
        self._on_the_way = {self.amount(moment) for each in evidence for moment in each.moments[:-1]} - {0}

    def amount(self, moment: Moment) -> float:
        """How much more than a usual step it paid."""
        return self._amounts.get(round(moment.reward, _DIGITS), 0)

    def of_ending(self, evidence: Evidence) -> float:
        """The amount of an episode's last step, less that of a prize which it collected as well."""
        amount = self.amount(evidence.moments[-1])
        return (self._split(amount) or (amount,))[0]

    def examples(self, evidence: Evidence) -> Timed:
        yield from evidence.failed_entries("reward", (NO_EFFECT,))
        for time, moment in enumerate(evidence.moments, 1):
            amount = self.amount(moment)
            events = [*moment.occurrences, *moment.contacts] if amount else moment.occurrences
            whole = Effect("reward", amount) if amount else NO_EFFECT
            is_ending = amount and time == len(evidence.moments) and evidence.episode.terminated
            parts = self._split(amount) if is_ending else ()
            for effects in [(whole, Effect("reward", part)) for part in parts] if parts else [(whole,)]:
                yield from ((time, each) for each in outcome_examples(events, "reward", effects))

    def _split(self, amount: float) -> tuple[float, ...]:
        """Split a last step's amount into a more frequent terminal one and one seen in mid-episode, or ()."""
        for ending, count in self._at_endings.most_common():
            rest = round(amount - ending, _DIGITS)
            if ending and count > self._at_endings[amount] and rest in self._on_the_way:
                return ending, rest
        return ()


def usual_changes(evidence: Sequence[Evidence]) -> dict[str, int]:
    """For each counter that the observations show, by how much a step most often changes it."""
    changes: dict[str, Counter[int]] = {}
    for before, after in (moment.counters for each in evidence for moment in each.moments):
        for name in sorted(before.keys() & after.keys()):
            changes.setdefault(name, Counter())[after[name] - before[name]] += 1
    return {name: counts.most_common(1)[0][0] for name, counts in changes.items()}


def counter_examples(evidence: Evidence, name: str, usual: int) -> Timed:
    """Examples of whether each event changed a counter by more than its `usual` change."""
    for time, moment in enumerate(evidence.moments[: -1 if evidence.episode.terminated else None], 1):
        before, after = (each.get(name) for each in moment.counters)
        if before is None or after is None or (after == 0 and before + usual < 0):
            continue  # it is hidden, or has stopped at zero
        value = after - usual
        effects = (
            NO_EFFECT if value == before else Effect("adds", ((name, value - before),)),
            Effect("sets", ((name, value),)),
        )
        yield from ((time, each) for each in outcome_examples(moment.occurrences, f"counter {name}", effects))
