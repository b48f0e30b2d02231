"""Write episodes through Minari's own storage, in a child process: HDF5 crashes when a write fails."""

import os
import pickle
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from inspect import signature
from itertools import chain
from pathlib import Path
from typing import Any

import h5py
import minari
import numpy as np
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage, is_image_space

from fogplan_core.errors import FogplanError, InvalidInput

_FIELDS = "observations", "actions", "rewards", "terminations", "truncations", "infos"
# Minari 0.5.3, the last for numpy 1, has no such setting: it stores every large image as a JPEG.
_LOSSLESS = {"jpeg_encoding": False} if "jpeg_encoding" in signature(MinariStorage.new).parameters else {}


def write_dataset(
    folder: Path,
    layout: Sequence[Any],
    data_format: str,
    episodes: Iterable[EpisodeBuffer],
    metadata: Callable[[], dict[str, Any]],
) -> None:
    """Stream `episodes` into `folder`, which is then a dataset wherever it is moved to.

    `metadata` is called after the last episode.
    """
    if not _LOSSLESS and any(map(is_image_space, getattr(layout[0], "spaces", {"": layout[0]}).values())):
        raise InvalidInput("view", 'this Minari would blur so large an image: pip install "minari>=0.5.4"')
    # Minari joins a relative path to itself when it measures a dataset's size.
    data_folder = folder.absolute() / "data"
    command, pipe = (sys.executable, "-P", "-m", __name__), subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as writer:
        assert writer.stdin
        try:
            with suppress(BrokenPipeError):
                for item in chain([(data_folder, *layout, data_format)], episodes, [None]):
                    pickle.dump(item, writer.stdin)
                pickle.dump(metadata(), writer.stdin)
        finally:
            cause = writer.communicate()[0].decode()
    if writer.returncode:
        raise FogplanError(f"cannot write {folder}: {cause or 'the writer died'}; run this again to resume")


def _write_what_is_sent() -> None:
    arguments = pickle.load(sys.stdin.buffer)
    # This also selects HDF5's newer groups, which are smaller.
    h5py.get_config().track_order = True
    storage = MinariStorage.new(*arguments, **_LOSSLESS)
    episodes = iter(lambda: pickle.load(sys.stdin.buffer), None)
    # Minari would measure every file again after each episode.
    measure, storage.get_size = storage.get_size, lambda: 0
    storage.update_episodes(map(_for_hdf5 if storage.FORMAT == "hdf5" else _for_arrow, episodes))
    metadata = pickle.load(sys.stdin.buffer)
    storage.update_metadata({**metadata, "minari_version": minari.__version__, "dataset_size": measure()})


def _for_hdf5(episode: EpisodeBuffer) -> EpisodeBuffer:
    return replace(episode, **{name: _mapped(_whole, getattr(episode, name)) for name in _FIELDS})


def _for_arrow(episode: EpisodeBuffer) -> EpisodeBuffer:
    """Minari cannot read back an info of one dimension, so it gets a second."""
    infos = _mapped(lambda each: each[:, None] if getattr(each, "ndim", 0) == 1 else each, episode.infos)
    return replace(episode, infos=infos)


def _mapped(change: Callable[[Any], Any], values: Any) -> Any:
    if isinstance(values, dict):
        return {name: _mapped(change, each) for name, each in values.items()}
    return change(values)


def _whole(values: Any) -> Any:
    if isinstance(values, list) or np.asarray(values).dtype.kind == "U":
        values = np.array([text.encode() for text in values])
    return _Whole(values) if isinstance(values, np.ndarray) else values


class _Whole:
    """Hides that an array is iterable, or Minari makes it a growable HDF5 dataset with a 2 kB index."""

    def __init__(self, values: Any) -> None:
        self._values = values

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self._values

    def __len__(self) -> int:
        return len(self._values)


def _give_up(error: BaseException | None) -> None:
    number = re.search(r"errno\W+(\d+)", str(error), re.IGNORECASE)
    print(os.strerror(int(number[1])) if number else repr(error), end="", flush=True)
    os._exit(1)


if __name__ == "__main__":
    # h5py reports some failed writes only from a destructor.
    sys.unraisablehook = lambda failure: _give_up(failure.exc_value)
    sys.excepthook = lambda kind, error, trace: _give_up(error)
    _write_what_is_sent()
