"""A trained ranker on disk: safetensors, with what is needed to refuse a wrong or damaged file."""

import hashlib
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from fogplan_core.errors import InvalidInput
from fogplan_ranker.features import FEATURE_COUNT, FEATURE_VERSION
from fogplan_ranker.shapes import SIZES, weight_shapes

Weights: TypeAlias = dict[str, NDArray[np.float32]]

FORMAT = "fogplan-ranker-1"


class Checkpoint(NamedTuple):
    size: str
    weights: Weights

    @property
    def digest(self) -> str:
        digest = hashlib.sha256()
        for name in sorted(self.weights):
            digest.update(name.encode() + self.weights[name].tobytes())
        return digest.hexdigest()

    @property
    def version(self) -> str:
        return f"{self.size}-{self.digest[:8]}"


def save_checkpoint(checkpoint: Checkpoint, path: Path, recipe: str = "") -> None:
    """`recipe` says how it was made. The file is replaced whole or not at all."""
    metadata = {
        "format": FORMAT,
        "features": str(FEATURE_VERSION),
        "size": checkpoint.size,
        "sha256": checkpoint.digest,
        "recipe": recipe,
    }
    partial = path.with_name(path.name + ".partial")
    partial.write_bytes(save(checkpoint.weights, metadata))
    partial.replace(path)


def load_checkpoint(path: Path) -> Checkpoint:
    """Raises InvalidInput, naming the file and what is wrong with it."""
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != FORMAT:
                raise InvalidInput(str(path), f"not a ranker checkpoint in the format {FORMAT}")
            weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, OSError, TypeError) as error:
        raise InvalidInput(str(path), f"damaged, or not a safetensors file ({error})") from None

    checkpoint = Checkpoint(metadata.get("size", ""), weights)
    shapes = {name: weight.shape for name, weight in weights.items() if weight.dtype == np.float32}
    if metadata.get("features") != str(FEATURE_VERSION):
        problem = f"made for feature version {metadata.get('features')}, not {FEATURE_VERSION}"
    elif checkpoint.size not in SIZES or shapes != weight_shapes(checkpoint.size, FEATURE_COUNT):
        problem = f"its weights are not those of a model of size {checkpoint.size!r}"
    elif metadata.get("sha256") != checkpoint.digest:
        problem = "damaged: its weights do not match their checksum"
    elif not all(np.isfinite(weight).all() for weight in weights.values()):
        problem = "some of its weights are not finite"
    else:
        return checkpoint
    raise InvalidInput(str(path), problem)
