"""The folder of a collection's unfinished work, which holds the blocks of one recipe and one origin."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, ReadWriteLock, Timeout

from fogplan import FogplanError, InvalidInput
from fogplan_core.files import write_file
from fogplan_lab.origin import differences

_OWN_FILES = re.compile(r"recipe\.json|\d+\.npz|.*\.draft")


@contextmanager
def refusing_rivals(name: str) -> Iterator[None]:
    try:
        yield
    except Timeout as error:
        raise FogplanError(f"another run is collecting {name}") from error


@contextmanager
def claimed(folder: Path, identity: dict[str, Any], overwrite: bool, alone: bool) -> Iterator[None]:
    """Shards of one identity hold the folder together. Raises filelock's Timeout if it is in other use."""
    note, text = folder / "recipe.json", json.dumps(identity)
    with ExitStack() as held:
        with FileLock(f"{folder}.lock"):
            users = ReadWriteLock(f"{folder}.users", blocking=False, is_singleton=False)
            held.callback(users.close)
            if changed := list(differences(json.loads(text), _read(note))):
                with users.write_lock():
                    _clear(folder, changed, overwrite)
                    write_file(note, text.encode())
            held.enter_context(users.write_lock() if alone else users.read_lock())
        yield


def _read(note: Path) -> Any:
    with suppress(FileNotFoundError, ValueError):
        return json.loads(note.read_bytes())
    return None


def _clear(folder: Path, changed: list[str], overwrite: bool) -> None:
    if not (folder / "recipe.json").exists() and not all(
        _OWN_FILES.fullmatch(each.name) for each in folder.glob("*")
    ):
        raise InvalidInput("parts", f"{folder} holds files that are not a collection's; name another folder")
    if any(folder.glob("*.npz")) and not overwrite:
        names = ", ".join(changed) or "its recipe.json is damaged"
        raise InvalidInput(
            "dataset",
            f"the unfinished run in {folder} had other settings or versions ({names}); "
            "repeat them to resume, or pass --overwrite to start again",
        )
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir()
