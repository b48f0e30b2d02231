import re
import shlex
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize(
    "page", ["missions", "cli", "shocks", "datasets", "environments", "monitor", "stacks"]
)
def test_every_command_and_snippet_runs_as_written(page, fogplan, datasets, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FOGPLAN_WORKERS", "1")
    blocks = re.findall(r"```(sh|python)\n(.*?)```", (DOCS / f"{page}.md").read_text(), re.DOTALL)
    assert blocks
    names = {}
    for language, code in blocks:
        if language == "python":
            exec(code, names)
            continue
        for line in code.splitlines():
            command, _, target = line.partition(" > ")
            output = fogplan(*shlex.split(command)[1:])
            assert output
            if target:
                Path(target).write_text(output)
