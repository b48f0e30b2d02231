"""A trained ranker on disk: safetensors, with what is needed to refuse a wrong or damaged file."""

import hashlib
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from fogplan_core.errors import InvalidInput
from fogplan_core.files import write_file
from fogplan_ranker.atlas.mixture import NO_ATLAS, Atlas
from fogplan_ranker.features import FEATURE_COUNT, FEATURE_VERSION
from fogplan_ranker.migration import STEPS, Arrays
from fogplan_ranker.shapes import SIZES, weight_shapes

Weights: TypeAlias = dict[str, NDArray[np.float32]]

FORMAT = "fogplan-ranker-1"
_ATLAS_NAMES = tuple(f"atlas.{name}" for name in Atlas._fields)


class Checkpoint(NamedTuple):
    size: str
    weights: Weights
    atlas: Atlas = NO_ATLAS
    stored_digest: str = ""  # of the file that it was migrated from, by which its users know it

    @property
    def arrays(self) -> Arrays:
        return self.weights | dict(zip(_ATLAS_NAMES, self.atlas, strict=True))

    @property
    def digest(self) -> str:
        return _digest(self.arrays)

    @property
    def version(self) -> str:
        return f"{self.size}-{(self.stored_digest or self.digest)[:8]}"


def _digest(arrays: Arrays) -> str:
    digest = hashlib.sha256()
    for name in sorted(arrays):
        digest.update(name.encode() + arrays[name].tobytes())
    return digest.hexdigest()


def save_checkpoint(checkpoint: Checkpoint, path: Path, recipe: str = "") -> None:
    """Write a checkpoint atomically. `recipe` records how it was trained."""
    metadata = {
        "format": FORMAT,
        "features": str(FEATURE_VERSION),
        "size": checkpoint.size,
        "sha256": checkpoint.digest,
        "recipe": recipe,
    }
    write_file(path, save({name: array.copy() for name, array in checkpoint.arrays.items()}, metadata))


def load_checkpoint(path: Path) -> Checkpoint:
    """Read a checkpoint. Raises InvalidInput, naming the file and what is wrong with it."""
    metadata, arrays = _read(path)
    stored, size, digest = metadata.get("features", "none"), metadata.get("size", ""), _digest(arrays)
    if stored not in map(str, (*STEPS, FEATURE_VERSION)):
        raise InvalidInput(str(path), f"made for feature version {stored}, not 1 to {FEATURE_VERSION}")
    steps = range(int(stored), FEATURE_VERSION)
    for version in steps:
        arrays = STEPS[version](arrays)

    atlas = Atlas._make(arrays.pop(name, np.zeros(0)) for name in _ATLAS_NAMES)
    shapes = {name: weight.shape if weight.dtype == np.float32 else () for name, weight in arrays.items()}
    if size not in SIZES or shapes != weight_shapes(size, FEATURE_COUNT):
        problem = f"its weights are not those of a model of size {size!r}"
    elif metadata.get("sha256") != digest:
        problem = "damaged: its weights do not match their checksum"
    elif not atlas.is_sound():
        problem = "the parts of its atlas do not fit together"
    elif not all(np.isfinite(array).all() for array in (*arrays.values(), *atlas)):
        problem = "some of its weights are not finite"
    else:
        return Checkpoint(size, arrays, atlas, digest if steps else "")
    raise InvalidInput(str(path), problem)


def _read(path: Path) -> tuple[dict[str, str], Arrays]:
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != FORMAT:
                raise InvalidInput(str(path), f"not a ranker checkpoint in the format {FORMAT}")
            return metadata, {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, OSError, TypeError) as error:
        raise InvalidInput(str(path), f"damaged, or not a safetensors file ({error})") from None
