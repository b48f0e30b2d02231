"""Learns a world from a Minari dataset."""

from itertools import islice

from fogplan import InvalidInput, learn_from
from fogplan.learning.report import LearnedWorld
from fogplan_lab.datasets.labelling import open_dataset


def learn_from_dataset(
    dataset_id: str, episodes: int | None, world: str | None, mission: str | None, observe: str | None
) -> LearnedWorld:
    """Learn from the first `episodes`, or from all. A world that the dataset records is not read."""
    dataset = open_dataset(dataset_id)
    if (actions := getattr(dataset.action_space, "n", None)) is None:
        raise InvalidInput(dataset_id, f"its actions are {dataset.action_space}, and not Discrete")
    return learn_from(
        islice(dataset, episodes), actions=int(actions), world=world, mission=mission, observe=observe
    )
