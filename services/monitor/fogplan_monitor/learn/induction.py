"""Chooses the set of hypotheses with the best score, by greedy search.

The hypotheses form a decision list above the declared world: a later one takes precedence, and what its
probability leaves falls to the earlier ones. An example is as likely as its likeliest cause, or as noise.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from fogplan_core.belief.examples import NO_EVENT, Example
from fogplan_core.belief.ledger import Support
from fogplan_core.limits import MAX_RULES, MAX_STEP
from fogplan_core.world.model import World
from fogplan_monitor.learn.classes import PRODUCT_KEYS, changed_tile
from fogplan_monitor.learn.declared import declared_probability
from fogplan_monitor.learn.hypotheses import CHANCES, MOST_BONUS, Floats, Hypothesis, Question
from fogplan_monitor.learn.prior import Noise

# So many changes to one type may stay unexplained before it is taken to change by itself.
_TOLERATED = 2
_MANY_SURPRISES, _FIRST_LEAST_GAIN = 40, 12
_MOST_EFFECTS = 12  # that are searched for one question, of those that could explain most
_EVENTS_PER_STEP = 3  # about; each gives an example that the step had no ending, or no reward
_FINE_CHANCES = np.arange(2, 99) / 100


class Finding(NamedTuple):
    """A hypothesis that was chosen."""

    hypothesis: Hypothesis
    support: Support
    gain: float  # what it adds to the score


class Induction(NamedTuple):
    findings: tuple[Finding, ...]  # a later one takes precedence
    probabilities: Floats  # of each example under them, without noise


def induce(
    examples: Sequence[Example],
    world: World,
    noise: Noise,
    is_dynamic: bool = False,
    is_cautious: bool = False,
) -> Induction:
    """The best hypotheses about `world`. Only with `is_dynamic` may they have a probability or a delay.

    With `is_cautious`, for evidence that no experiment will add to, a change is taken to need the tool that
    was always held for it. An example that was seen 0 times is predicted, and not learned from.
    """
    if not examples:
        return Induction((), np.zeros(0))
    problem = _Problem(examples, world, noise, is_dynamic)
    if is_dynamic:
        problem.estimate_noise(only_outcomes=True)
    # Among many surprises, a first search skips the coincidences that would each explain one of them.
    least_gain = _FIRST_LEAST_GAIN * (problem.surprises > _MANY_SURPRISES)
    chosen = problem.search(least_gain)
    if problem.estimate_noise(only_outcomes=False) or least_gain:
        chosen = problem.search(0)
    if any(each.chance < 1 for each in chosen):
        # One hypothesis with a probability may have pre-empted several certain ones that explain more.
        certain = problem.search(0, with_chance=False)
        chosen = max(chosen, problem.search(0, certain), key=problem.score)
    chosen = list(map(problem.specialised, chosen)) if is_cautious else chosen
    return Induction(tuple(problem.findings(chosen)), problem.of_examples(problem.probabilities))


class _Problem:
    """The examples as arrays, with each cause's probability under the hypotheses that are chosen so far."""

    def __init__(self, examples: Sequence[Example], world: World, noise: Noise, is_dynamic: bool) -> None:
        self._examples, self._is_dynamic = examples, is_dynamic
        causes = [cause for example in examples for cause in example.causes]
        sizes = [len(example.causes) for example in examples]
        self._owners, self._starts = np.repeat(np.arange(len(examples)), sizes), np.cumsum([0, *sizes[:-1]])
        self._counts = np.array([example.times for example in examples], float)
        self._is_change = np.array([example.is_change for example in examples])
        self._least_noise = self._noise = np.minimum(
            [noise.probability(example, world) for example in examples], 0.5
        )
        self._declared = np.array([declared_probability(cause, world) for cause in causes], float)
        self.probabilities = self._declared

        groups = defaultdict[tuple[str, bool, str], list[int]](list)
        for index, cause in enumerate(causes):
            groups[cause.event.on, cause.event.underfoot, cause.aspect].append(index)
        is_surprise = ((self.of_examples(self._declared) < 1) & (self._counts > 0))[self._owners]
        self.surprises = int(is_surprise[self._starts].sum())
        self._questions = {
            key: Question([causes[index] for index in indices], indices, is_surprise[indices], world)
            for key, indices in groups.items()
            if key[0] != NO_EVENT and is_surprise[indices].any()
        }

    def of_examples(self, probabilities: Floats) -> Floats:
        """Each example's probability, given each cause's."""
        return np.maximum.reduceat(probabilities, self._starts)

    def estimate_noise(self, only_outcomes: bool) -> bool:
        """Raise the probability of noise to the rate of what is unexplained. Returns whether that matters.

        For changes to the map it is a share of the changes to that type, and otherwise of all the examples.
        With `only_outcomes`, it is for endings and rewards alone, so that no rule only matches that rate.
        """
        pools, noise = defaultdict[object, list[int]](list), self._least_noise.copy()
        for index, example in enumerate(self._examples):
            tile, aspect = changed_tile(example.causes[0]), example.causes[0].aspect
            if (example.is_change or not tile) and (aspect in ("ends", "reward") or not only_outcomes):
                pools[(tile.kind, tile.state) if tile else aspect].append(index)
        is_unexplained = (
            (self.of_examples(self.probabilities) == 0) & self._is_change & (self._least_noise < 0.5)
        )
        for indices in pools.values():
            counts = self._counts[indices]
            rate = (counts @ is_unexplained[indices] - _TOLERATED) / (counts.sum() + _TOLERATED + 1)
            rate = min(rate * _EVENTS_PER_STEP, 0.5) if only_outcomes else rate
            noise[indices] = np.maximum(noise[indices], rate * self._is_change[indices])
        has_changed, self._noise = bool(np.abs(np.log(noise / self._noise)).max() > 1), noise
        return has_changed

    def search(
        self, least_gain: float, start: Sequence[Hypothesis] = (), with_chance: bool = True
    ) -> list[Hypothesis]:
        """Add the best hypothesis while one gains `least_gain`, and then drop any that gains nothing."""
        chosen, self._with_chance = list(start), with_chance and self._is_dynamic
        self.probabilities, best_of = self._under(chosen), dict[Question, tuple[float, Hypothesis | None]]()
        while len(chosen) < MAX_RULES:
            for question in self._questions.values():
                if question not in best_of:
                    best_of[question] = self._best_about(question, least_gain)
            _, best = max(best_of.values(), key=lambda each: each[0] * bool(each[1]), default=(0, None))
            if best is None:
                break
            old, chosen = self.probabilities, self._refined([*chosen, best])
            self.probabilities = self._under(chosen)
            is_touched = np.isin(self._owners, self._owners[old != self.probabilities])
            best_of = {each: found for each, found in best_of.items() if not is_touched[each.indices].any()}
        # Twice, since to drop an early hypothesis may leave a later exception to it with no use.
        for hypothesis in chosen[:-1] + chosen[::-1] if len(chosen) > 1 else ():
            rest = [each for each in chosen if each is not hypothesis]
            chosen = rest if self.score(rest) >= self.score(chosen) else chosen
        self.probabilities = self._under(chosen)
        return chosen

    def _best_about(self, question: Question, least_gain: float) -> tuple[float, Hypothesis | None]:
        """The hypothesis about a question that adds most to the score, with what it adds."""
        indices, owners, now = question.indices, self._owners[question.indices], self.probabilities
        likeliest, before = self.of_examples(now), self._log_likelihood(now)
        # For each cause, the probability of its example by the other causes.
        is_top = now == likeliest[self._owners]
        is_only_top = is_top & (np.add.reduceat(is_top.astype(int), self._starts) == 1)[self._owners]
        others = np.where(is_only_top, self.of_examples(now * ~is_top)[self._owners], likeliest[self._owners])
        noise, counts = self._noise[owners, None], self._counts[owners, None]
        old = np.log(noise + (1 - noise) * likeliest[owners, None])

        def gains(agrees: Floats, chances: Floats) -> Floats:
            new = np.maximum(
                others[indices, None], chances * agrees[:, None] + (1 - chances) * now[indices, None]
            )
            found: Floats = counts * (np.log(noise + (1 - noise) * new) - old)
            return found

        room = gains(np.ones(len(indices)), CHANCES[:1])[:, 0]
        bounds = {}
        for effect in question.effects(room > 0.1, self._is_dynamic):
            # Several causes of one example explain it only once.
            agrees = question.agreement(effect) > 0
            helped = np.unique(owners[agrees], return_index=True)[1]
            bounds[effect] = room[agrees][helped].sum() - question.least_cost(effect) + MOST_BONUS
        best: tuple[float, Hypothesis | None] = least_gain, None
        for effect in sorted(bounds, key=lambda each: -bounds[each])[:_MOST_EFFECTS]:
            if bounds[effect] <= best[0]:
                break
            by_chance, chances = (
                gains(question.agreement(effect), CHANCES),
                question.chances(effect, self._with_chance),
            )
            for hypothesis in question.best(effect, by_chance, chances, best[0]):
                gain = self._log_likelihood(self._with(now, hypothesis)) - before - question.cost(hypothesis)
                best = (gain, hypothesis) if gain > best[0] + 1e-9 else best
        return best

    def specialised(self, hypothesis: Hypothesis) -> Hypothesis:
        is_change = hypothesis.aspect in PRODUCT_KEYS and hypothesis.on != "enter"
        return self._questions[hypothesis.question].specialised(hypothesis) if is_change else hypothesis

    def _refined(self, chosen: list[Hypothesis]) -> list[Hypothesis]:
        """The hypotheses, with the likeliest probabilities for those on the last one's question."""
        for index in reversed(range(len(chosen))):
            each = chosen[index]
            if each.chance < 1 and each.question == chosen[-1].question:
                below = self._under(chosen[:index])
                # Each cause's probability is linear in the hypothesis's own.
                never, always = (
                    self._under([each._replace(chance=chance), *chosen[index + 1 :]], below)
                    for chance in (0, 1)
                )
                is_near = np.abs(np.log(_FINE_CHANCES / each.chance)) <= np.log(2.01)
                scores = {
                    chance: self._log_likelihood(never + chance * (always - never))
                    for chance in _FINE_CHANCES[is_near].tolist()
                }
                chosen[index] = each._replace(chance=max(scores, key=scores.__getitem__))
        return chosen

    def _with(self, probabilities: Floats, hypothesis: Hypothesis) -> Floats:
        """Each cause's probability, once a hypothesis takes precedence."""
        question, changed = self._questions[hypothesis.question], probabilities.copy()
        share = hypothesis.chance * question.coverage(hypothesis)
        changed[question.indices] += share * (
            question.agreement(hypothesis.effect) - probabilities[question.indices]
        )
        return changed

    def _under(self, hypotheses: Iterable[Hypothesis], below: Floats | None = None) -> Floats:
        probabilities = self._declared if below is None else below
        for hypothesis in hypotheses:
            probabilities = self._with(probabilities, hypothesis)
        return probabilities

    def _log_likelihood(self, probabilities: Floats) -> float:
        return float(self._counts @ np.log(self._noise + (1 - self._noise) * self.of_examples(probabilities)))

    def score(self, chosen: Sequence[Hypothesis]) -> float:
        return self._log_likelihood(self._under(chosen)) - sum(
            self._questions[each.question].cost(each) for each in chosen
        )

    def findings(self, chosen: list[Hypothesis]) -> Iterable[Finding]:
        self.probabilities = self._under(chosen)
        score, now = self.score(chosen), self.of_examples(self.probabilities)
        for hypothesis in chosen:
            rest = [each for each in chosen if each is not hypothesis]
            without = self.of_examples(self._under(rest))
            confirmed, contradicted = (
                min(int(self._counts @ mask), MAX_STEP) for mask in (now > without, now < without)
            )
            yield Finding(hypothesis, Support(confirmed, contradicted), score - self.score(rest))
