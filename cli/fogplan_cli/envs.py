"""`fogplan envs`."""

import json
from typing import Annotated

import typer

from fogplan_cli import options


def envs(
    patterns: Annotated[
        list[str] | None, typer.Argument(metavar="[PATTERN]...", help="All by default.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """List the environments that the other commands take."""
    from fogplan_lab.scenario import match_environments

    found = match_environments(patterns or ["*"])
    print(json.dumps(found) if as_json else "\n".join(found))
