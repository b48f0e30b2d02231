"""Writes output files atomically, and guards existing ones."""

import errno
import os
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from fogplan_core.errors import InvalidInput


def would_replace(path: Path) -> bool:
    """Whether writing to `path` loses a file. A device, a pipe or an output stream loses nothing."""
    return path.is_file() and _stream_at(path) is None


def check_output(field: str, path: Path, overwrite: bool) -> None:
    """Raise InvalidInput unless a command may write `path`. Call it before doing the work."""
    if path.is_dir():
        raise InvalidInput(field, f"{path} is a folder")
    if not path.parent.is_dir():
        raise InvalidInput(field, f"there is no folder {path.parent}")
    if would_replace(path) and not overwrite:
        raise InvalidInput(field, f"{path} exists; name another file, or pass --overwrite to replace it")


def write_file(path: str | os.PathLike[str], data: bytes) -> None:
    """Write `data` as `atomic_writer` does."""
    with atomic_writer(path) as file:
        file.write(data)


@contextmanager
def atomic_writer(path: str | os.PathLike[str], draft_name: str | None = None) -> Iterator[BinaryIO]:
    """Open a draft that replaces `path` once the block has succeeded. A failure leaves `path` as it was.

    A symbolic link is followed, permissions are kept, and a read-only file is refused. A device, a pipe or
    an output stream is written directly. A caller that is the only writer may fix `draft_name`, so that
    the draft of a killed run is reused.
    """
    given = Path(path)
    if (stream := _stream_at(given)) is not None or (given.exists() and not given.is_file()):
        with open(given if stream is None else os.dup(stream), "wb") as file:
            yield file
        return
    target = Path(os.path.realpath(given))
    draft = target.with_name(draft_name or f".{uuid.uuid4().hex}.draft")
    try:
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        draft.unlink(missing_ok=True)
        with draft.open("xb") as file:
            _copy_permissions(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        _move(draft, target)
    except OSError as error:
        if error.errno is None or error.filename not in (None, str(draft)):
            raise
        raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _stream_at(path: Path) -> int | None:
    """The descriptor of standard output or error, if `path` names it. Either may be redirected to a file."""
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return descriptor
    return None


def _copy_permissions(target: Path, draft: Path) -> None:
    """As far as the file system and the user's rights allow. There may be no `target` yet."""
    with suppress(OSError):
        old = target.stat()
        draft.chmod(stat.S_IMODE(old.st_mode))
        if hasattr(os, "chown"):
            os.chown(draft, old.st_uid, old.st_gid)


def _move(draft: Path, target: Path) -> None:
    try:
        draft.replace(target)
    except OSError as error:
        # A file that is mounted by itself, as in a container, cannot be renamed over.
        if error.errno != errno.EBUSY:
            raise
        shutil.copyfile(draft, target)
