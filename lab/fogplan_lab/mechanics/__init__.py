"""Random worlds, each with one or more mechanics that MiniGrid lacks, and their true descriptions."""

import gymnasium as gym

from fogplan_lab.mechanics.barriers import BARRIERS
from fogplan_lab.mechanics.course import Course, Mechanic
from fogplan_lab.mechanics.grounds import GROUNDS
from fogplan_lab.mechanics.tasks import TASKS

__all__ = ["MECHANICS", "Course", "course"]

MECHANICS: dict[str, type[Mechanic]] = {each.__name__.lower(): each for each in (*BARRIERS, *GROUNDS, *TASKS)}


def course(mechanics: str = "lever", **settings: object) -> Course:
    """A room for each of the mechanics, which are joined by "+"."""
    names = [name.strip().lower() for name in mechanics.split("+")]
    if unknown := set(names) - MECHANICS.keys():
        raise ValueError(f"{unknown.pop()!r} is not one of {', '.join(MECHANICS)}")
    return Course([MECHANICS[name]() for name in names], **settings)  # type: ignore[arg-type]


gym.register("Fogplan-Mechanics-v0", course)
