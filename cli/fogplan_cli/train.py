"""`fogplan train`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from fogplan_cli import options
from fogplan_cli.levels import checked_scenarios
from fogplan_cli.options import option
from fogplan_core.errors import InvalidInput
from fogplan_core.files import check_output
from fogplan_ranker.shapes import SIZES

_EPOCHS, _ROUND_EPISODES, _FEWEST_ROUND_EPISODES = 6, 256, 12


def train(
    patterns: Annotated[
        list[str] | None, typer.Argument(metavar="[PATTERN]...", help="By default, the shipped model's own.")
    ] = None,
    out: Annotated[Path, option("--out", "The checkpoint to write.", metavar="FILE")] = Path(
        "ranker.safetensors"
    ),
    size: Annotated[str, option("--size", "The model.", metavar="|".join(SIZES), parser=str.lower)] = "tiny",
    seed: Annotated[int, option("--seed", "Of the weights and the episodes.", min=0, max=2**32)] = 0,
    start: Annotated[
        str, option("--start", "The model to begin as, or to copy.", metavar="learned|frontier|FILE")
    ] = "learned",
    layouts: Annotated[int, option("--layouts", "Layouts an environment for the atlas.", min=2)] = 2000,
    labelled: Annotated[int, option("--labelled", "Labelled episodes an environment.", min=1)] = 100,
    epochs: Annotated[
        int | None, option("--epochs", "Passes over those; 6 for new weights, and else none.", min=0)
    ] = None,
    rounds: Annotated[int, option("--rounds", "Rounds of tuning on episode length.", min=0)] = 100,
    round_episodes: Annotated[
        int | None, option("--round-episodes", "Episodes an environment a round; 256 over all.", min=1)
    ] = None,
    episodes: Annotated[int, option("--episodes", "Episodes an environment to judge it on.", min=1)] = 100,
    env_args: options.EnvArgs = None,
    mission: options.Mission = None,
    world: options.WorldName = None,
    device: options.Device = "auto",
    workers: options.Workers = None,
    overwrite: Annotated[bool, option("--overwrite", "Replace an existing checkpoint.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Train a ranker, and judge it beside the frontier score. The same command resumes a stopped run."""
    if size not in SIZES:
        raise InvalidInput("size", f"{size!r} is not one of {', '.join(SIZES)}")
    check_output("out", out, overwrite)

    from fogplan_cli.output import print_table, progress_bar
    from fogplan_core.world.model import World
    from fogplan_lab.evaluation import FORMAT_VERSION
    from fogplan_lab.training.recipe import Recipe, Task
    from fogplan_lab.training.report import compare
    from fogplan_lab.training.run import Run, starting_point

    envs = _trainable(patterns, env_args)
    task = Task(str(World.named(world)) if world else "", mission, tuple(env_args or ()))
    if epochs is None:
        lender = starting_point(start)
        epochs = 0 if lender and lender.size == size else _EPOCHS
    each_round = round_episodes or max(_ROUND_EPISODES // len(envs), _FEWEST_ROUND_EPISODES)
    recipe = Recipe(size, envs, seed, labelled, epochs, rounds, each_round, layouts, start, task)
    run = Run(recipe, out, device, workers)
    with progress_bar(run.episodes + 2 * episodes * len(envs)) as advance:
        checkpoint = run.train(advance)
        rows = compare(checkpoint, envs, range(episodes), workers, advance, task, device)
    if as_json:
        print(json.dumps({"format": FORMAT_VERSION, "checkpoint": str(out), "rankers": rows}))
    else:
        print_table(rows)
        print(f"\nwrote {out}; use it with --ranker {out}")


def _trainable(patterns: list[str] | None, env_args: list[str] | None) -> tuple[str, ...]:
    from fogplan_lab.training.layouts import fits_an_atlas
    from fogplan_lab.training.recipe import DEFAULT_ENVS
    from fogplan_ranker.atlas.mixture import LONGEST_SIDE

    scenarios = checked_scenarios(patterns or list(DEFAULT_ENVS), env_args, None, None)
    for scenario in scenarios:
        if not fits_an_atlas(scenario):
            print(
                f"fogplan: {scenario.env_id} is over {LONGEST_SIDE} cells a side, "
                "so the model will not learn where it keeps things",
                file=sys.stderr,
            )
    return tuple(scenario.env_id for scenario in scenarios)
