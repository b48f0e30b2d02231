"""Why `collect` drops a seed, and the counts of those causes."""

from collections import Counter

from fogplan import Agent
from fogplan_lab.episode import Step, ending_of

Drops = Counter[str]

CAUSES = "died", "wrong_pickup", "unrewarded_goal", "lost", "out_of_steps", "abstained"


def cause_of_failure(last: Step, expert: Agent) -> str:
    """One of CAUSES, for an episode that was not won. `expert` has not been told of its `last` step."""
    cause = ending_of(last, expert).cause.value
    return cause if cause in CAUSES else "lost"


def by_cause(drops: Drops) -> dict[str, int]:
    """A count for every cause, so that the stored schema never varies."""
    return {cause: drops[cause] for cause in CAUSES}


def describe_drops(drops: Drops) -> str:
    return ", ".join(f"{count} {cause.replace('_', ' ')}" for cause, count in drops.most_common())
