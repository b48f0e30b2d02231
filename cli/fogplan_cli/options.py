"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from fogplan_core.errors import InvalidInput
from fogplan_core.files import check_output
from fogplan_core.limits import MAX_NODE_BUDGET

NO_VERDICT = "Some episodes have no verdict, so go by the return, or give a test with --success."


def option(flag: str, help: str, **settings: Any) -> Any:
    """An option for `Annotated`, which is also a variable: `--node-budget` is FOGPLAN_NODE_BUDGET."""
    name = flag.partition("/")[0].removeprefix("--").replace("-", "_").upper()
    return typer.Option(flag, help=help, envvar=f"FOGPLAN_{name}", **settings)


def check_picture(flag: str, path: Path, endings: tuple[str, ...], overwrite: bool) -> None:
    """Validate the path of an output picture, before any work is done for it."""
    check_output(flag, path, overwrite)
    if path.suffix.lower() not in endings:
        raise InvalidInput(flag, f"{path.name} does not end in one of {', '.join(endings)}")


EnvArgument = Annotated[str, typer.Argument(metavar="ENV", help="A Gymnasium id, or module:id for your own.")]
Patterns = Annotated[list[str], typer.Argument(metavar="PATTERN...", help="Ids, with * and ? as in a shell.")]
EnvArgs = Annotated[
    list[str] | None, option("--env-arg", "An argument for gym.make. Repeatable.", metavar="NAME=VALUE")
]
Shocks = Annotated[
    list[str] | None,
    option("--shock", "Change the world's rules. Repeatable.", metavar="NAME[:ARG=VALUE,...]"),
]
WfcPatterns = Annotated[str | None, option("--wfc-patterns", "The WFC levels' images.", metavar="FOLDER")]
Episodes = Annotated[int, option("--episodes", "How many episodes.", min=1)]
Seed = Annotated[int, option("--seed", "The first episode's seed; later ones count up.", min=0, max=2**62)]
Noise = Annotated[
    float,
    option("--noise", "The share of steps on which a random action runs; the agent is told.", min=0, max=1),
]
Temperature = Annotated[
    float, option("--temperature", "Draw each move by its cost; 0 always takes the cheapest.", min=0)
]
RankerName = Annotated[str | None, option("--ranker", "learned, frontier or a checkpoint.", metavar="NAME")]
Device = Annotated[
    str, option("--device", "Where the model runs.", metavar="auto|cpu|cuda", parser=str.lower)
]
Monitored = Annotated[bool, option("--monitor/--no-monitor", "Check each step against its prediction.")]
Connect = Annotated[str | None, option("--connect", "Plan on these servers.", metavar="ADDR[,ADDR]")]
NodeBudget = Annotated[int, option("--node-budget", "Search nodes a step.", min=1, max=MAX_NODE_BUDGET)]
Mission = Annotated[str | None, option("--mission", "Replaces the environment's own.", metavar="TEXT")]
WorldName = Annotated[
    str | None,
    option("--world", "What kind of place it is: a world file or a preset.", metavar="FILE|PRESET"),
]
Success = Annotated[
    str | None, option("--success", "Your own test of whether an episode was won.", metavar="MODULE:FUNCTION")
]
Observe = Annotated[
    str | None, option("--observe", "Converts each observation for the agent.", metavar="MODULE:FUNCTION")
]
OverwriteFile = Annotated[bool, option("--overwrite", "Replace the output file if it exists.")]
TraceFile = Annotated[
    Path | None, option("--trace", "Write each step as a line of JSON.", metavar="FILE.jsonl", dir_okay=False)
]
PageFile = Annotated[
    Path | None, option("--html", "Write a page that replays the steps.", metavar="FILE.html", dir_okay=False)
]
TracesPerCause = Annotated[
    int, option("--traces-per-cause", "--trace and --html keep this many lost episodes of each cause.", min=1)
]
Costs = Annotated[bool, option("--costs", "Store the cost of every action at each step.")]
Workers = Annotated[int | None, option("--workers", "Processes; one a core by default.", min=1)]
Shards = Annotated[int, option("--shards", "Split the work into this many shards.", min=1)]
Shard = Annotated[
    int | None,
    typer.Option(
        "--shard", help="The shard to run, from 0.", min=0, envvar=["FOGPLAN_SHARD", "JOB_COMPLETION_INDEX"]
    ),
]
AsJson = Annotated[bool, option("--json", "Print JSON.")]
Dataset = Annotated[str, option("--dataset", "A Minari id, such as demos/boss-v0.", metavar="ID")]
Sentences = Annotated[bool, option("--sentences", "Store what each step is for, in words.")]
OverwriteDataset = Annotated[bool, option("--overwrite", "Replace the dataset once the new one is whole.")]
DataFormat = Annotated[
    Literal["hdf5", "parquet"], option("--format", "Minari's storage.", case_sensitive=False)
]
