"""The `fogplan` command. Each command imports what is heavy only when it runs."""

import os
import sys
from typing import Annotated, Any

import typer

from fogplan_cli import (
    bench,
    collect,
    envs,
    evaluate,
    label,
    learn,
    replay,
    reproduce,
    run,
    serve,
    shocks,
    train,
)
from fogplan_cli.extras import install_hint
from fogplan_cli.variables import drop_unusable_variables
from fogplan_core.errors import FogplanError

# The base class of typer's errors, which it exports as TyperException only from 0.27.2.
_ParserError: Any = next(kind for kind in typer.BadParameter.__mro__ if Exception in kind.__bases__)

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("run")(run.run)
app.command("eval")(evaluate.evaluate)
app.command("replay")(replay.replay)
app.command("envs")(envs.envs)
app.command("serve", context_settings=serve.PASS_THROUGH)(serve.serve)
app.command("shocks")(shocks.shocks)
app.command("collect")(collect.collect)
app.command("label")(label.label)
app.command("learn")(learn.learn)
app.command("train")(train.train)
app.command("bench")(bench.bench)
app.command("reproduce")(reproduce.reproduce)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("fogplan", version("fogplan"))
        raise typer.Exit


@app.callback()
def _before(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Plan in MiniGrid and BabyAI from observations alone."""
    drop_unusable_variables(serving=context.invoked_subcommand == "serve")


def main() -> None:
    # Older minigrid releases import a pygame that prints a banner to standard output.
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], prog_name="fogplan", standalone_mode=False))
    except _ParserError as error:
        _fail(error.format_message(), error.exit_code)
    except Exception as error:
        if advice := install_hint(error):
            _fail(advice, 1)
        if not isinstance(error, FogplanError | OSError):
            raise
        _fail("; ".join([str(error), *getattr(error, "__notes__", ())]), 1)


def _fail(message: str, status: int) -> None:
    print("fogplan:", *message.split(), file=sys.stderr)
    sys.exit(status)
