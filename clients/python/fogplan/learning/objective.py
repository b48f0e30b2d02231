"""Decides whether a world's objective is the return, or whether its goal says all that matters."""

from collections.abc import Sequence
from typing import NamedTuple

from fogplan.last_step import LastStep
from fogplan.learning.evidence import Evidence
from fogplan.learning.outcomes import Rewards, is_won_by_goal
from fogplan_core.world.model import World
from fogplan_core.world.rows import Row
from fogplan_monitor.learn.induction import Finding

_LEAST_EXPLAINED = 0.8  # the share of the rewards that rules must explain
_UNEQUAL = 1.5  # the ratio beyond which it matters which of two wins is sought


class Objective(NamedTuple):
    """What that decision rests on."""

    evidence: Sequence[Evidence]
    world: World
    rewards: Rewards
    verdicts: Sequence[bool | None]
    has_chance: bool

    def may_be_return(self) -> bool:
        """Whether it is worth looking for the rules of the rewards."""
        rows: tuple[Row, ...] = (*self.world.parts.tiles, *self.world.parts.rules)
        if not self.rewards.is_steady or any(row.cost for row in rows):
            return False  # the objective "return" cannot count a `cost`
        if self.world.declared.objective == "return":
            return True
        # Until the given goal has been met, nothing says what that pays, and the agent would never seek it.
        met = LastStep.MET, LastStep.MET_EARLIER
        if all(each.has_goal and each.last_step not in met and not won for each, won in self._episodes()):
            return False
        is_won_otherwise = any(won and not is_won_by_goal(each, won) for each, won in self._episodes())
        return is_won_otherwise or self._pays_on_the_way() or self._has_risks_to_weigh()

    def is_return(self, findings: Sequence[Finding], unexplained: set[tuple[int, int]]) -> bool:
        """Whether findings explain the rewards, and to earn most differs from meeting the goal soon.

        `unexplained` has the episode and the time of each reward that they miss. Those of losses count
        only if steps cost something, since a loss that seems free would then be preferred to going on.
        """
        paid = {
            (episode, time)
            for episode, each in enumerate(self.evidence)
            for time, moment in enumerate(each.moments, 1)
            if self.rewards.amount(moment)
        }
        if self.rewards.usual >= 0:
            paid -= self.losses().keys()
        if len(unexplained & paid) > (1 - _LEAST_EXPLAINED) * len(paid):
            return False
        gains = [each for each in findings if (each.hypothesis.effect.value or 0) > 0]
        sure = {
            (each.on, each.value_of("tile")): each.effect.value
            for each, support, _ in gains
            if each.chance == 1 and support.confirmed > 1
        }
        is_unequal = bool(sure) and max(sure.values()) > _UNEQUAL * min(sure.values())
        matters = (
            is_unequal or self._has_unpaid_goal() or self._pays_on_the_way() or self._has_risks_to_weigh()
        )
        return self.world.declared.objective == "return" or (bool(gains) and matters)

    def losses(self) -> dict[tuple[int, int], Evidence]:
        """The episodes that terminated in a loss, each by its index and the time of its last step."""
        return {
            (episode, each.episode.steps): each
            for episode, (each, won) in enumerate(self._episodes())
            if won is False and each.episode.terminated
        }

    def _episodes(self) -> list[tuple[Evidence, bool | None]]:
        return list(zip(self.evidence, self.verdicts, strict=True))

    def _pays_on_the_way(self) -> bool:
        steps = (each.moments[:-1] if each.episode.terminated else each.moments for each in self.evidence)
        return any(self.rewards.amount(moment) for moments in steps for moment in moments)

    def _has_risks_to_weigh(self) -> bool:
        """Whether there is chance, and a step or a loss costs something."""
        has_costs = self.rewards.usual or any(
            self.rewards.amount(each.moments[-1]) < 0 for each in self.evidence
        )
        return self.has_chance and bool(has_costs)

    def _has_unpaid_goal(self) -> bool:
        """Whether meeting the given goal has ended an episode that was not won."""
        return any(
            each.has_goal and each.last_step == LastStep.MET and each.episode.terminated and won is False
            for each, won in self._episodes()
        )
