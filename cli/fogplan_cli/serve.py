"""`fogplan serve`."""

import os

import typer

# Its flags come from pydantic's classes, whose import would more than double every command's start.
PASS_THROUGH = {"allow_extra_args": True, "ignore_unknown_options": True, "help_option_names": []}


def serve(context: typer.Context) -> None:
    """Run the planner, the ranker and the monitor as gRPC services."""
    # gRPC's own lines on stderr are not JSON, and repeat what is reported here.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    from fogplan_cli.serve_flags import command

    command(serve.__doc__)(
        context.args,
        prog_name=context.command_path,
        help_option_names=["-h", "--help"],
        standalone_mode=False,
    )
