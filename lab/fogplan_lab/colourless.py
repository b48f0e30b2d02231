"""Compares texts about tiles without their colours, which many environments draw afresh for each episode."""

import re

from fogplan_core.world.tiles import COLOUR_NAMES

_COLOUR = re.compile(rf"\b((?:{'|'.join(COLOUR_NAMES)}) )")


def colourless(text: str) -> str:
    return _COLOUR.sub("", text)


def common_text(texts: set[str]) -> str:
    """One text for several that differ only in colours. It keeps each colour on which they all agree."""
    splits = [_COLOUR.split(text) for text in texts]
    if len({tuple(parts[::2]) for parts in splits}) > 1:
        return colourless(min(texts))
    return "".join(parts[0] for parts in zip(*splits, strict=True) if len(set(parts)) == 1)
