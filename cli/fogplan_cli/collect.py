"""`fogplan collect`."""

from pathlib import Path
from typing import Annotated

from fogplan_cli import options
from fogplan_cli.levels import checked_scenarios
from fogplan_cli.options import option
from fogplan_core.errors import InvalidInput
from fogplan_core.limits import DEFAULT_NODE_BUDGET

_AS_CHATS = "symbols", "hdf5", True


def collect(
    patterns: options.Patterns,
    episodes: Annotated[int, option("--episodes", "How many episodes to keep.", min=1)],
    dataset: Annotated[
        str | None, option("--dataset", "Write a Minari dataset, such as demos/boss-v0.", metavar="ID")
    ] = None,
    jsonl: Annotated[
        Path | None, option("--jsonl", "Or write chats for a language model.", dir_okay=False)
    ] = None,
    max_tokens: Annotated[
        int | None, option("--max-tokens", "Split chats into samples of at most this length.", min=1)
    ] = None,
    seed: options.Seed = 0,
    view: Annotated[
        str, option("--view", "What to store: symbols, image, full, pixels, pixel-image or full-pixels.")
    ] = "symbols",
    noise: options.Noise = 0,
    temperature: options.Temperature = 0,
    keep_failures: Annotated[bool, option("--keep-failures", "Keep the episodes that fail.")] = False,
    keep_abstentions: Annotated[
        bool | None,
        option(
            "--keep-abstentions/--drop-abstentions", "Episodes with an abstention; by default as failures."
        ),
    ] = None,
    overwrite: options.OverwriteDataset = False,
    data_format: options.DataFormat = "hdf5",
    sentences: options.Sentences = False,
    costs: options.Costs = False,
    last_observation: Annotated[
        bool, option("--last-observation/--no-last-observation", "d3rlpy's get_minari must have none.")
    ] = True,
    authors: Annotated[list[str] | None, option("--author", "Repeatable.", metavar="NAME")] = None,
    emails: Annotated[list[str] | None, option("--author-email", "Repeatable.", metavar="ADDRESS")] = None,
    link: Annotated[str | None, option("--link", "Where its code is.", metavar="URL")] = None,
    reference_episodes: Annotated[
        int | None, option("--reference-episodes", "Episodes behind the reference scores.", min=1)
    ] = None,
    env_args: options.EnvArgs = None,
    shocks: options.Shocks = None,
    wfc_patterns: options.WfcPatterns = None,
    connect: options.Connect = None,
    ranker: options.RankerName = None,
    monitor: options.Monitored = True,
    node_budget: options.NodeBudget = DEFAULT_NODE_BUDGET,
    mission: options.Mission = None,
    world: options.WorldName = None,
    observe: options.Observe = None,
    success: options.Success = None,
    workers: options.Workers = None,
    shards: options.Shards = 1,
    shard: options.Shard = None,
    parts: Annotated[
        Path | None, option("--parts", "Where unfinished work is kept. Shards share it.", file_okay=False)
    ] = None,
) -> None:
    """Write demonstrations as a Minari dataset or as chats. Run it again to resume, or to merge shards."""
    from fogplan_cli.output import progress_bar
    from fogplan_lab.datasets.blocks import SEEDS_PER_BLOCK
    from fogplan_lab.datasets.chat import ChatOutput
    from fogplan_lab.datasets.collection import Collection, Output
    from fogplan_lab.datasets.drops import describe_drops
    from fogplan_lab.datasets.recording import Recipe
    from fogplan_lab.episode import AgentSettings

    recipe = Recipe(
        checked_scenarios(patterns, env_args, shocks, wfc_patterns, success),
        seed,
        AgentSettings(ranker, monitor, connect, node_budget, mission, world, costs, temperature, observe),
        float(noise),
        view.lower(),
        keep_failures,
        keep_failures if keep_abstentions is None else keep_abstentions,
        sentences or bool(jsonl),
        bool(jsonl),
        max_tokens,
    )
    given = {"author": set(authors or ()), "author_email": set(emails or ()), "code_permalink": link}
    credit = {name: value for name, value in given.items() if value}
    output: Output
    if dataset and not jsonl:
        if max_tokens:
            raise InvalidInput("max-tokens", "it is for --jsonl")
        from fogplan_lab.datasets.destination import Destination
        from fogplan_lab.datasets.minari_output import MinariOutput

        destination = Destination(dataset, overwrite)
        output = MinariOutput(recipe, destination, data_format, last_observation, reference_episodes, credit)
    elif jsonl and not dataset:
        if credit or reference_episodes or costs or (recipe.view, data_format, last_observation) != _AS_CHATS:
            raise InvalidInput(
                "jsonl", "a view, a format, costs, credit and reference scores are for --dataset"
            )
        output = ChatOutput(recipe, jsonl, overwrite)
    else:
        raise InvalidInput("dataset", "give one of --dataset ID and --jsonl FILE")

    collection = Collection(recipe, output, episodes, parts)
    if shard is None:
        with progress_bar(episodes) as advance:
            drops = collection.finish(workers, advance)
        print(f"{output.name}: {episodes} episodes in {output.path.absolute()}")
        causes = f": {describe_drops(drops)}" if drops else ""
        print(f"dropped {drops.total()} of {episodes + drops.total()} seeds{causes}")
    else:
        blocks = collection.shard_blocks(shard, shards)
        with progress_bar(len(blocks) * SEEDS_PER_BLOCK) as advance:
            collection.record(blocks, workers, advance)
        print(f"{output.name}: shard {shard} of {shards} is done; run this without a shard to merge them all")
