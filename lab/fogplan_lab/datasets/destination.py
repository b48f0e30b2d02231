"""Where a dataset goes. It is written aside, and moved into place whole."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock
from minari.dataset.minari_dataset import DATASET_ID_RE
from minari.namespace import create_namespace, list_local_namespaces
from minari.storage.datasets_root_dir import get_dataset_path

from fogplan import InvalidInput
from fogplan_lab.datasets.parts import refusing_rivals


class Destination:
    def __init__(self, dataset_id: str, overwrite: bool) -> None:
        _check_id(dataset_id)
        self.id, self.overwrite = dataset_id, overwrite
        self.path: Path = get_dataset_path(dataset_id)
        self._check()

    def work_folder(self, kind: str, root: Path | None = None) -> Path:
        # Minari passes over hidden folders.
        return Path(root or get_dataset_path() / ".fogplan" / kind) / quote(self.id, safe="")

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """Gives the folder to write, and publishes it unless that fails."""
        staging = self.work_folder("staging")
        with refusing_rivals(self.id), FileLock(f"{staging}.lock", blocking=False):
            self._check()
            shutil.rmtree(staging, ignore_errors=True)
            (staging / "new").mkdir(parents=True)
            try:
                yield staging / "new"
                self._publish(staging)
            finally:
                shutil.rmtree(staging / "new", ignore_errors=True)
            shutil.rmtree(staging)

    def _check(self) -> None:
        if self.path.exists() and not (self.path / "data").is_dir():
            raise InvalidInput("dataset", f"{self.path} exists and is not a dataset")
        if self.path.exists() and not self.overwrite:
            raise InvalidInput("dataset", f"{self.id} exists; pass --overwrite to replace it")

    def _publish(self, staging: Path) -> None:
        self._check()
        namespace = self.id.rpartition("/")[0]
        if namespace and namespace not in list_local_namespaces():
            create_namespace(namespace)
        if self.path.exists():
            self.path.rename(staging / "old")
        try:
            (staging / "new").rename(self.path)
        except BaseException:
            if (staging / "old").exists() and not self.path.exists():
                (staging / "old").rename(self.path)
            raise


def _check_id(dataset_id: str) -> None:
    match = DATASET_ID_RE.fullmatch(dataset_id)
    if not (match and match["version"]) or {"", "data"} & set(dataset_id.split("/")):
        raise InvalidInput(
            "dataset",
            f"{dataset_id!r} is not a Minari id such as demos/boss-v0 (letters, digits, - and _; a version; "
            "a namespace of two letters or more, other than 'data')",
        )
