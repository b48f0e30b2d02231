"""`fogplan replay`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from fogplan_cli import options
from fogplan_core.files import would_replace


def replay(
    traces: Annotated[list[Path], typer.Argument(metavar="TRACE...", help="Files that --trace wrote.")],
    html: Annotated[
        Path | None,
        options.option(
            "--html",
            "The page to write; by default the first trace's name with .html.",
            metavar="FILE.html",
            dir_okay=False,
        ),
    ] = None,
    overwrite: options.OverwriteFile = False,
) -> None:
    """Turn saved traces into a page that replays them."""
    from fogplan import InvalidInput, Trace
    from fogplan_cli.traces import TraceOutput

    if folders := [path for path in traces if path.is_dir()]:
        raise InvalidInput(str(folders[0]), "it is a folder; name the trace files in it")
    page = html or traces[0].with_suffix(".html")
    output = TraceOutput(None, page, overwrite, others=traces)
    output.episodes += Trace.load(*traces).episodes
    output.write()
    count = len(output.episodes)
    # If the page itself went to standard output, the message must not follow it there.
    print(
        f"Wrote {page}, with {count} episode{'s' * (count != 1)}.",
        file=None if would_replace(page) else sys.stderr,
    )
