"""Run what a page of the manual shows."""

import importlib
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from fogplan import World

ROOT = Path(__file__).parents[1]
RELEASES = {"0.1.0": "ec4fb8c", "0.2.0": "d62e882"}
# These take minutes, never end, or need a server or a cluster. Other tests run them with other arguments.
ONLY_PARSED = "train", "reproduce", "serve", "--connect", "shard-*"
# A page with one of these has something to run.
SNIPPET = re.compile(r"^```(python|toml)|^(\.venv/bin/)?fogplan [a-z]+( -| \S+$|$)", re.MULTILINE)


def git(*arguments):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    return subprocess.check_output(["git", *arguments], cwd=ROOT)


def as_released(path, release="0.1.0"):
    return git("show", f"{RELEASES[release]}:{path}").decode()


def prose(path):
    """A page's text without its code blocks."""
    return re.sub(r"```.*?```", "", path.read_text(), flags=re.DOTALL)


def run_page(text, fogplan, only_parse=()):
    """Runs its Python and `fogplan` commands and reads its worlds, in order, and says how many there were.

    A block that begins with a file's name in a comment is written to that file.
    """
    names, count = {}, 0
    for language, code in re.findall(r"```(sh|python|toml)\n(.*?)```", text, re.DOTALL):
        if named := re.match(r"# (\w+\.(py|toml))\n", code):
            Path(named[1]).write_text(code)
            importlib.invalidate_caches()
        elif language == "python":
            exec(code, names)
        elif language == "toml":
            World.parse(code)
        count += language != "sh"
        for line in re.findall(r"^(?:\.venv/bin/)?fogplan (.*)", code * (language == "sh"), re.MULTILINE):
            command, _, target = line.partition(" > ")
            # Unknown options are refused before the help is shown.
            output = fogplan(*shlex.split(command), *["--help"] * any(each in line for each in only_parse))
            assert output
            if target:
                Path(target).write_text(output)
            count += 1
    return count
