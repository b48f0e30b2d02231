"""The released protos, taken from git, against today's."""

import subprocess
import sys
from pathlib import Path

import pytest

from manual import RELEASES, ROOT, git


@pytest.mark.parametrize("release", RELEASES)
def test_the_protos_break_nothing_that_was_released(release, tmp_path):
    subprocess.run(["tar", "-x"], input=git("archive", RELEASES[release], "proto"), cwd=tmp_path, check=True)
    buf = Path(sys.executable).with_name("buf")
    subprocess.run([buf, "breaking", ROOT / "proto", "--against", tmp_path / "proto"], check=True)
