"""`fogplan label`."""

from typing import Annotated

import typer

from fogplan_cli import options
from fogplan_core.limits import DEFAULT_NODE_BUDGET


def label(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="The Minari id of a local dataset.")],
    dataset: options.Dataset,
    overwrite: options.OverwriteDataset = False,
    sentences: options.Sentences = False,
    costs: options.Costs = False,
    connect: options.Connect = None,
    ranker: options.RankerName = None,
    monitor: options.Monitored = True,
    node_budget: options.NodeBudget = DEFAULT_NODE_BUDGET,
    mission: options.Mission = None,
    world: options.WorldName = None,
    observe: options.Observe = None,
) -> None:
    """Copy a Minari dataset, with the expert's advice on each of its steps."""
    from fogplan_cli.output import progress_bar
    from fogplan_lab.datasets import labelling
    from fogplan_lab.datasets.destination import Destination
    from fogplan_lab.episode import AgentSettings

    recorded, destination = labelling.open_dataset(source), Destination(dataset, overwrite)
    agent = AgentSettings(ranker, monitor, connect, node_budget, mission, world, costs, observe=observe)
    with progress_bar(len(recorded)) as advance:
        labelling.label(recorded, destination, agent, sentences, advance)
    print(f"{dataset}: {len(recorded)} episodes in {destination.path}")
