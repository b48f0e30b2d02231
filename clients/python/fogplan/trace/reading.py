"""Reads and validates trace files."""

import json
import os
from collections.abc import Iterable, Iterator
from functools import partial

from pydantic import ValidationError

from fogplan.trace.episode import Episode
from fogplan.trace.format import FORMAT, Frame, Step
from fogplan_core.errors import InvalidInput

MAX_TRACE_BYTES = 512 << 20  # of all the files that are loaded together
MAX_LINE_LENGTH = 4 << 20
_TOO_LARGE = f"traces of more than {MAX_TRACE_BYTES >> 20} MiB in all are not read; record fewer episodes"
_NOT_A_TRACE = "not a fogplan trace, which has one JSON object a line, as `fogplan run --trace` writes it"


class _LineError(Exception):
    """What is wrong with one line."""


def read_episodes(paths: Iterable[str | os.PathLike[str]]) -> list[Episode]:
    """The episodes of these files, in order. Raises InvalidInput for a file that is not a valid trace."""
    names = [os.fspath(path) for path in paths]
    if sum(map(os.path.getsize, names)) > MAX_TRACE_BYTES:
        raise InvalidInput(", ".join(names), _TOO_LARGE)
    return [episode for name in names for episode in _episodes_in(name)]


def _episodes_in(name: str) -> list[Episode]:
    episodes, lines, tiles = list[Episode](), list[str](), set[int]()
    for number, line in _lines_of(name):
        try:
            step = _parse(line, is_first=not (episodes or lines))
            _check_order(step, len(lines))
            for frame in filter(None, (step, step.end.frame if step.end else None)):
                _check_tiles(frame, tiles)
        except _LineError as error:
            raise InvalidInput(f"{name}, line {number}", str(error)) from None
        lines.append(line)
        if step.end:
            episodes.append(Episode(step.end.won, step.end.summary, tuple(lines)))
            lines, tiles = [], set()
    if lines:
        raise InvalidInput(
            name, f"the trace is cut short: its episode has no end after step {len(lines) - 1}"
        )
    if not episodes:
        raise InvalidInput(name, "it holds no episode")
    return episodes


def _lines_of(name: str) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, with its number."""
    size = 0
    with open(name, encoding="utf-8-sig") as file:
        try:
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE_LENGTH + 1), ""), 1):
                if len(line) > MAX_LINE_LENGTH:
                    problem = f"it is longer than {MAX_LINE_LENGTH >> 20} MiB, so this is {_NOT_A_TRACE}"
                    raise InvalidInput(f"{name}, line {number}", problem)
                # A pipe has no size to check beforehand.
                if (size := size + len(line)) > MAX_TRACE_BYTES:
                    raise InvalidInput(name, _TOO_LARGE)
                # Files that were joined end to end may each have begun with a byte order mark.
                if text := line.strip().removeprefix("\ufeff"):
                    yield number, text
        except UnicodeDecodeError:
            raise InvalidInput(name, f"it is not UTF-8 text, so it is {_NOT_A_TRACE}") from None


def _parse(line: str, is_first: bool) -> Step:
    try:
        return Step.model_validate_json(line)
    except ValidationError as error:
        fault = error.errors()[0]
    try:
        version = json.loads(line)["trace_format"]
    except (ValueError, TypeError, KeyError, RecursionError):
        if is_first and "trace_format" not in line:
            raise _LineError(_NOT_A_TRACE) from None
        version = FORMAT
    if isinstance(version, int) and version > FORMAT:
        raise _LineError(
            f"the trace has format {version}, and this fogplan reads format {FORMAT}; upgrade it"
        )
    place = ".".join(map(str, fault["loc"]))
    problem = f"{place}: {fault['msg']}" if place else fault["msg"].replace("line 1 column", "column")
    raise _LineError(f"the trace is damaged: {problem}")


def _check_order(step: Step, expected: int) -> None:
    if step.step != expected:
        raise _LineError(f"the trace is damaged: expected step {expected}, found step {step.step}")
    if expected == 0 and (step.start is None or step.actions is None):
        raise _LineError("the trace is damaged: an episode's first step needs `start` and `actions`")


def _check_tiles(frame: Frame, known: set[int]) -> None:
    """Add the frame's tiles to `known`, and check that it uses no others."""
    known.update(frame.tiles)
    for state in filter(None, (frame, frame.world, frame.expected)):
        if unknown := {state.hand, *(tile for _, _, tile in state.changes)} - known:
            raise _LineError(f"the trace is damaged: tile {min(unknown)} is used before `tiles` defines it")
