"""Options that several commands share."""

from typing import Any

import typer


def option(flag: str, help: str, **settings: Any) -> Any:
    """An option for `Annotated`, which is also a variable: `--node-budget` is FOGPLAN_NODE_BUDGET."""
    name = flag.partition("/")[0].removeprefix("--").replace("-", "_").upper()
    return typer.Option(flag, help=help, envvar=f"FOGPLAN_{name}", **settings)
