"""Why `collect` drops a seed, and the counts of those causes."""

from collections import Counter
from contextlib import suppress

from fogplan import Agent, InvalidInput
from fogplan.last_step import LastStep
from fogplan_lab.episode import Step

Drops = Counter[str]

CAUSES = "died", "wrong_pickup", "unrewarded_goal", "lost", "out_of_steps", "abstained"
_BY_LAST_STEP = {
    LastStep.DIED: "died",
    LastStep.WRONG_PICKUP: "wrong_pickup",
    LastStep.MET: "unrewarded_goal",
}


def cause_of_failure(last: Step, expert: Agent) -> str:
    """One of CAUSES, for an episode that was not won. `expert` has not been told of its `last` step."""
    if not last.terminated:
        return "abstained" if last.decision.action is None else "out_of_steps"
    with suppress(InvalidInput):
        return _BY_LAST_STEP.get(expert.review(last.next_observation, last.action), "lost")
    return "lost"


def by_cause(drops: Drops) -> dict[str, int]:
    """A count for every cause, so that the stored schema never varies."""
    return {cause: drops[cause] for cause in CAUSES}


def describe_drops(drops: Drops) -> str:
    return ", ".join(f"{count} {cause.replace('_', ' ')}" for cause, count in drops.most_common())
