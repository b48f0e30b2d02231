"""The `fogplan` command. Each command imports what is heavy only when it runs."""

import sys

import typer

from fogplan_cli import bench, collect, evaluate, label, reproduce, run, serve, shocks, train
from fogplan_cli.variables import settle_parts
from fogplan_core.errors import FogplanError

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
app.command("run")(run.run)
app.command("eval")(evaluate.evaluate)
app.command("serve", context_settings=serve.PASS_THROUGH)(serve.serve)
app.command("shocks")(shocks.shocks)
app.command("collect")(collect.collect)
app.command("label")(label.label)
app.command("train")(train.train)
app.command("bench")(bench.bench)
app.command("reproduce")(reproduce.reproduce)


@app.callback()
def _before(context: typer.Context) -> None:
    """Plan in MiniGrid and BabyAI from observations alone."""
    settle_parts(serving=context.invoked_subcommand == "serve")


def main() -> None:
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], prog_name="fogplan", standalone_mode=False))
    except typer.TyperException as error:
        _fail(error.format_message(), error.exit_code)
    except (FogplanError, OSError) as error:
        _fail("; ".join([str(error), *getattr(error, "__notes__", ())]), 1)


def _fail(message: str, status: int) -> None:
    print("fogplan:", *message.split(), file=sys.stderr)
    sys.exit(status)
