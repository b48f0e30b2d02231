"""Assembles the replay page from its HTML, CSS and JavaScript files and a trace's episodes."""

import gzip
import html
import json
from base64 import b64encode
from collections.abc import Iterable
from hashlib import sha256
from importlib.resources import files
from string import Template
from typing import Any

from fogplan.trace.episode import Episode

# They are joined into one script, in this order.
_SCRIPTS = "dom.js", "episode.js", "sprites.js", "map.js", "timeline.js", "details.js", "main.js"
_LOST_FIRST = {False: 0, None: 1, True: 2}


def page_of(episodes: Iterable[Episode]) -> str:
    """The page's HTML. The trace is embedded as base64, so no text in it can be read as markup."""
    ordered = sorted(episodes, key=lambda episode: _LOST_FIRST[episode.won])
    data = json.dumps(
        [list(map(_without_observations, episode.lines)) for episode in ordered], separators=(",", ":")
    )
    style, script = _asset("page.css"), "\n".join(map(_asset, _SCRIPTS))
    return Template(_asset("page.html")).substitute(
        style=style,
        style_hash=_digest(style),
        script=script,
        script_hash=_digest(script),
        trace=b64encode(gzip.compress(data.encode(), 6, mtime=0)).decode(),
    )


def notebook_frame(page: str) -> str:
    """The page in a frame, which keeps its styles and keys apart from the notebook's."""
    return Template(_asset("notebook.html")).substitute(page=html.escape(page))


def _without_observations(line: str) -> dict[str, Any]:
    """Parse a step and drop its observations: they are most of a trace, and the page does not use them."""
    step: dict[str, Any] = json.loads(line, parse_constant=lambda _: None)
    for frame in filter(None, (step, (step.get("end") or {}).get("frame"))):
        del frame["observation"]
    return step


def _asset(name: str) -> str:
    return (files("fogplan.trace.replay") / name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return b64encode(sha256(text.encode()).digest()).decode()
