"""Rankers by name, for the embedded agent and the server alike. Importing this loads none of them."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from fogplan_core.errors import InvalidInput
from fogplan_core.ports import Ranker

if TYPE_CHECKING:
    from fogplan_ranker.checkpoint import Checkpoint
    from fogplan_ranker.models.model import Model

DEFAULT_RANKER = "learned"
DEVICES = ("auto", "cpu", "cuda")
SHIPPED = Path(__file__).with_name("tiny.safetensors")


def load_ranker(name: str, device: str = "auto") -> Ranker:
    """`name` is "frontier", "learned" (or "tiny") for the shipped model, or the path of a checkpoint."""
    if name.strip().lower() != "frontier":
        return _shipped_model(device) if is_built_in(name) else model_of(checkpoint_named(name), device)
    if device == "cuda":
        raise InvalidInput("device", "the frontier score runs on the CPU only")
    from fogplan_core.frontier import FrontierRanker

    return FrontierRanker()


def is_built_in(name: str) -> bool:
    """Whether `name` names a ranker that fogplan ships, and not a file."""
    return name.strip().lower() in ("frontier", "learned", "tiny")


def checkpoint_named(name: str) -> "Checkpoint":
    from fogplan_ranker.checkpoint import load_checkpoint

    if name.strip().lower() in ("learned", "tiny"):
        return _shipped()
    if not Path(name).is_file():
        raise InvalidInput("ranker", f"{name!r} is not frontier, learned or the path of a checkpoint")
    return load_checkpoint(Path(name))


@cache
def _shipped() -> "Checkpoint":
    from fogplan_ranker.checkpoint import load_checkpoint

    return load_checkpoint(SHIPPED)


@cache
def _shipped_model(device: str) -> "Model":
    """Agents share it, since compiling its atlas takes as long as many episodes."""
    return model_of(_shipped(), device)


def model_of(checkpoint: "Checkpoint", device: str) -> "Model":
    """A checkpoint's ranker. With "auto", only `mini` uses a GPU: the others run faster than the transfer."""
    if device not in DEVICES:
        raise InvalidInput("device", f"{device!r} is not one of {', '.join(DEVICES)}")
    if checkpoint.size == "mini" or device == "cuda":
        from fogplan_ranker.models.accelerated import TorchRanker

        return TorchRanker(checkpoint, device)
    from fogplan_ranker.models.compiled import CompiledRanker

    return CompiledRanker(checkpoint)
