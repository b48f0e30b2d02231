"""`fogplan collect`."""

from pathlib import Path
from typing import Annotated

from fogplan_cli import options
from fogplan_cli.options import option
from fogplan_core.limits import DEFAULT_NODE_BUDGET


def collect(
    env: options.EnvArgument,
    episodes: Annotated[int, option("--episodes", "How many episodes to keep.", min=1)],
    dataset: Annotated[str, option("--dataset", "A Minari id, such as demos/boss-v0.", metavar="ID")],
    seed: options.Seed = 0,
    view: Annotated[
        str, option("--view", "What to store: symbols, full, pixels or full-pixels.")
    ] = "symbols",
    noise: options.Noise = 0,
    keep_failures: Annotated[bool, option("--keep-failures", "Keep the episodes that fail.")] = False,
    keep_abstentions: Annotated[
        bool | None,
        option(
            "--keep-abstentions/--drop-abstentions", "Episodes with an abstention; by default as failures."
        ),
    ] = None,
    overwrite: Annotated[
        bool, option("--overwrite", "Replace the dataset once the new one is whole.")
    ] = False,
    env_args: options.EnvArgs = None,
    shocks: options.Shocks = None,
    wfc_patterns: options.WfcPatterns = None,
    connect: options.Connect = None,
    ranker: options.RankerName = None,
    monitor: options.Monitored = True,
    node_budget: options.NodeBudget = DEFAULT_NODE_BUDGET,
    workers: options.Workers = None,
    shards: options.Shards = 1,
    shard: options.Shard = None,
    parts: Annotated[
        Path | None, option("--parts", "Where unfinished work is kept. Shards share it.", file_okay=False)
    ] = None,
) -> None:
    """Write demonstrations as a Minari dataset. Run it again to resume, or to merge shards."""
    from fogplan_cli.output import progress_bar
    from fogplan_lab.datasets.collection import Collection
    from fogplan_lab.datasets.recording import SEEDS_PER_BLOCK, Recipe
    from fogplan_lab.episode import AgentSettings
    from fogplan_lab.scenario import Scenario, find_environment

    recipe = Recipe(
        Scenario(find_environment(env), tuple(env_args or ()), tuple(shocks or ()), wfc_patterns),
        seed,
        AgentSettings(ranker, monitor, connect, node_budget),
        float(noise),
        view.lower(),
        keep_failures,
        keep_failures if keep_abstentions is None else keep_abstentions,
    )
    collection = Collection(recipe, dataset, episodes, overwrite, parts)
    if shard is None:
        with progress_bar(episodes) as advance:
            collection.finish(workers, advance)
        print(f"{dataset}: {episodes} episodes in {collection.path}")
    else:
        blocks = collection.shard_blocks(shard, shards)
        with progress_bar(len(blocks) * SEEDS_PER_BLOCK) as advance:
            collection.record(blocks, workers, advance)
        print(f"{dataset}: shard {shard} of {shards} is done; run this without a shard to merge them all")
