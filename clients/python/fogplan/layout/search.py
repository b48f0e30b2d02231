"""Searches the layouts for those that explain some steps best."""

import json
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

from fogplan.layout.channels import has_wrong_order, likely_channels
from fogplan.layout.evidence import Evidence, LayoutTest
from fogplan.layout.fit import LayoutFit
from fogplan_core.world.actions import HEADING_NAMES
from fogplan_core.world.model import World
from fogplan_core.world.presets import PRESETS
from fogplan_core.world.rows import Encoding

# The rotations and reflections of the compass.
NUMBERINGS: list[Any] = [
    tuple(HEADING_NAMES[(first + sense * number) % 4] for number in range(4))
    for sense, first in product((1, -1), range(4))
]
_LARGEST_WINDOW = 15 * 15  # cells; in a larger one, the agent is looked for only in its usual place


class Candidate(NamedTuple):
    encoding: Encoding
    fit: LayoutFit
    test: LayoutTest


def fit_of(world: World, evidence: Evidence) -> Candidate:
    """The world's own layout. If its channels are in a wrong order, every step contradicts it."""
    test, steps = LayoutTest(world, evidence), len(evidence.steps)
    fit = test.fit(world.parts.encoding, steps)
    if has_wrong_order(world, evidence.cells):
        fit.contradictions, fit.moves, fit.turns = steps, 0, 0
    return Candidate(world.parts.encoding, fit, test)


def best_layouts(
    world: World, evidence: Evidence, most_contradictions: int, moves_agent: bool = True
) -> list[Candidate]:
    """The layouts with the fewest contradictions, and then misfires. The least changed comes first.

    It tries the axes, the order of the channels, the numbering of directions, the hand and the kind of view.
    With `moves_agent`, it also tries the agent in each cell of a window.
    """
    own, best = world.parts.encoding, list[Candidate]()
    for channels in likely_channels(world, evidence.cells):
        test = LayoutTest(with_encoding(world, own._replace(channels=channels)), evidence)
        for encoding in _variants(own._replace(channels=channels)):
            cells = _cells(encoding, evidence) if moves_agent else []
            for candidate in _placed(test, encoding, cells, most_contradictions):
                if not best or _errors(candidate) < _errors(best[0]):
                    best, most_contradictions = [], candidate.fit.contradictions
                if not best or _errors(candidate) == _errors(best[0]):
                    best.append(candidate)
    return sorted(
        best,
        key=lambda each: (each.encoding.agent not in (None, own.agent), len(changes(own, each.encoding))),
    )


def retested(world: World, evidence: Evidence, encodings: Sequence[Encoding]) -> list[Candidate]:
    """Those of the encodings that no step contradicts, in the same order."""
    own = world.parts.encoding
    tests = {
        channels: LayoutTest(with_encoding(world, own._replace(channels=channels)), evidence)
        for channels in {each.channels for each in encodings}
    }
    fits = (Candidate(each, tests[each.channels].fit(each, 0), tests[each.channels]) for each in encodings)
    return [each for each in fits if not each.fit.contradictions]


def _variants(own: Encoding) -> Iterator[Encoding]:
    """Every combination of `view`, `directions`, `hand` and `axes`, with these channels and no `agent`."""
    for view, directions, hand, axes in product(
        dict.fromkeys((own.view, "auto", "north up", "egocentric")),
        dict.fromkeys((own.directions, *NUMBERINGS)),
        (own.hand, not own.hand),
        dict.fromkeys((own.axes, "x y", "row column")),
    ):
        yield own._replace(axes=axes, hand=hand, directions=directions, view=view, agent=None)


def _cells(encoding: Encoding, evidence: Evidence) -> list[tuple[int, int]]:
    """The cells of a window from which the agent sees the one ahead, whichever way it faces."""
    shape = evidence.steps[0].image.shape[:2]
    (width, height), margin = shape if encoding.axes == "x y" else shape[::-1], encoding.view == "north up"
    # Without a mark, "egocentric" adds nothing to "auto".
    if encoding.view not in ("auto", "north up") or width * height > _LARGEST_WINDOW:
        return []
    return list(product(range(margin, width - margin), range(1, height - margin)))


def _placed(
    test: LayoutTest, encoding: Encoding, cells: list[tuple[int, int]], most: int
) -> Iterator[Candidate]:
    """The encoding as it is and with the agent in each cell, where that has at most `most` contradictions."""
    fit = test.fit(encoding, most)
    if fit.contradictions <= most:
        yield Candidate(encoding, fit, test)
    is_marked = fit.is_marked or {"agent", "heading"} & set(encoding.channels)
    for cell in () if is_marked else cells:
        if (fit := test.fit_with_agent_at(cell, most)).contradictions <= most and not fit.is_marked:
            yield Candidate(encoding._replace(agent=cell), fit, test)


def _errors(candidate: Candidate) -> tuple[int, int]:
    return candidate.fit.contradictions, candidate.fit.misfires


def with_encoding(world: World, encoding: Encoding) -> World:
    return world if encoding == world.parts.encoding else world.with_rows((), encoding=encoding)


def changes(old: Encoding, new: Encoding) -> dict[str, Any]:
    """The keys that differ, with their new values."""
    return {key: value for key, value in new._asdict().items() if value != getattr(old, key)}


def encoding_line(world: World, encoding: Encoding) -> str:
    """The line of a world file that gives this encoding, in place of any that the world has."""
    keys = changes(PRESETS[world.declared.base].encoding, encoding) | changes(world.parts.encoding, encoding)
    listed = (f"{key} = {json.dumps(value)}" for key, value in keys.items() if value is not None)
    return f"encoding = {{ {', '.join(listed)} }}"
