"""`fogplan bench`."""

import json
from typing import Annotated

import typer

from fogplan_cli import options
from fogplan_cli.options import option
from fogplan_core.errors import InvalidInput
from fogplan_lab.bench import SECTIONS, SLOW, Settings, run_section

_SECTIONS_HELP = f"Any of {', '.join(SECTIONS)}. By default all but {', '.join(SLOW)}."


def bench(
    sections: Annotated[list[str] | None, typer.Argument(metavar="[SECTION]...", help=_SECTIONS_HELP)] = None,
    envs: Annotated[
        list[str] | None, option("--env", "In place of a section's own. Repeatable.", metavar="PATTERN")
    ] = None,
    episodes: Annotated[
        int | None, option("--episodes", "In place of a section's own number.", min=1)
    ] = None,
    seed: options.Seed = 0,
    ranker: options.RankerName = None,
    as_json: options.AsJson = False,
) -> None:
    """Measure speed beside BabyAIBot and the simulator."""
    from fogplan_cli.output import print_table
    from fogplan_lab.evaluation import FORMAT_VERSION
    from fogplan_lab.scenario import match_environments

    names = [name.lower() for name in sections or SECTIONS if sections or name not in SLOW]
    if unknown := [name for name in names if name not in SECTIONS]:
        raise InvalidInput("section", f"{unknown[0]!r} is not one of {', '.join(SECTIONS)}")
    settings = Settings(tuple(match_environments(envs or ())), episodes, seed, ranker)
    if as_json:
        print(json.dumps({"format": FORMAT_VERSION} | {name: run_section(name, settings) for name in names}))
        return
    for name in names:
        print(f"{name}: {SECTIONS[name]}", flush=True)
        print_table(run_section(name, settings))
        print()
