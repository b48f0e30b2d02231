"""Run what a page of the manual shows."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
RELEASE = "ec4fb8c"


def as_released(path):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    return subprocess.check_output(["git", "show", f"{RELEASE}:{path}"], cwd=ROOT, text=True)


def run_page(text, fogplan, only_parse=()):
    """Runs its Python and its `fogplan` commands in order, and says how many there were."""
    names, count = {}, 0
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(code, names)
            count += 1
            continue
        for line in re.findall(r"^(?:\.venv/bin/)?fogplan (.*)", code, re.MULTILINE):
            command, _, target = line.partition(" > ")
            # Unknown options are refused before the help is shown.
            output = fogplan(*shlex.split(command), *["--help"] * any(each in line for each in only_parse))
            assert output
            if target:
                Path(target).write_text(output)
            count += 1
    return count
