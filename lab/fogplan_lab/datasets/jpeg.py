"""Recovers a MiniGrid picture from the JPEG copy that Minari stores by default.

Each tile is taken to be its nearest in the atlas. The result counts only if compressing it gives the stored
copy exactly.
"""

import io
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fogplan import InvalidInput
from fogplan.observations import IMAGE_FIELD
from fogplan.unwrapping.atlas import NO_AGENT, atlas_of
from fogplan.unwrapping.pixels import split_tiles, tile_sizes

Picture = NDArray[np.uint8]

# From RGB to luma and to two colour differences. JPEG blurs those across tiles, so they count for less.
_WEIGHTS = np.array([[0.299, 0.587, 0.114], [-0.04, -0.08, 0.12], [0.12, -0.1, -0.02]], np.float32).T
_ALTERNATIVES = 8  # the nearest atlas pictures that are tried for each suspect tile, and for the agent's
_SUSPECTS = 9  # the tiles with the largest errors, of which one is changed at a time


def restore_picture(stored: Picture) -> Picture | None:
    """The original, or None. Raises InvalidInput if two that differ in the agent's tile both fit."""
    return next((found for size in tile_sizes(stored) if (found := _restore(stored, size)) is not None), None)


def _restore(stored: Picture, size: int) -> Picture | None:
    tiles, known = _features(split_tiles(stored, size)), _atlas_features(size)
    nearest = np.argsort((known**2).sum(axis=1) - 2 * tiles @ known.T, axis=2)[..., :_ALTERNATIVES]
    rows, headings = nearest[..., 0].copy(), atlas_of(size).headings
    if np.count_nonzero(headings[rows] != NO_AGENT) != 1:
        return None
    while (errors := _errors(stored, rows, size)).any():
        worst = np.unravel_index(np.argsort(-errors, axis=None)[:_SUSPECTS], errors.shape)
        changes = (_with(rows, cell, row) for cell in zip(*worst, strict=True) for row in nearest[cell])
        better = next((each for each in changes if _errors(stored, each, size).sum() < errors.sum()), None)
        if better is None:
            return None
        rows = better
    agent = np.unravel_index(headings[rows].argmax(), rows.shape)
    if sum(not _errors(stored, _with(rows, agent, row), size).any() for row in nearest[agent]) > 1:
        raise InvalidInput(IMAGE_FIELD, "after JPEG compression, the agent's tile is ambiguous")
    return _drawn(rows, size)


def _features(tiles: NDArray[np.uint8]) -> NDArray[np.float32]:
    return (tiles.reshape(-1, 3).astype(np.float32) @ _WEIGHTS).reshape(tiles.shape)


@lru_cache(maxsize=4)
def _atlas_pictures(size: int) -> NDArray[np.uint8]:
    return np.array([np.frombuffer(picture, np.uint8) for picture in atlas_of(size).pictures])


@lru_cache(maxsize=4)
def _atlas_features(size: int) -> NDArray[np.float32]:
    return _features(_atlas_pictures(size))


def _with(rows: NDArray[np.intp], cell: Any, row: int) -> NDArray[np.intp]:
    changed = rows.copy()
    changed[cell] = row
    return changed


def _drawn(rows: NDArray[np.intp], size: int) -> Picture:
    """The picture with these rows of the atlas as its tiles."""
    width, height = rows.shape
    tiles = _atlas_pictures(size)[rows].reshape(width, height, size, size, 3)
    return tiles.transpose(1, 2, 0, 3, 4).reshape(height * size, width * size, 3)


def _errors(stored: Picture, rows: NDArray[np.intp], size: int) -> NDArray[np.int64]:
    """By tile, how far the stored copy is from that picture's, compressed as Minari does."""
    buffer = io.BytesIO()
    Image.fromarray(_drawn(rows, size)).save(buffer, format="JPEG")
    copy = np.asarray(Image.open(buffer))
    errors: NDArray[np.int64] = split_tiles(np.maximum(copy, stored) - np.minimum(copy, stored), size).sum(
        axis=2, dtype=np.int64
    )
    return errors
