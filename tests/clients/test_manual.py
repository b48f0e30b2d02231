import re

import pytest

from serving.support import ROOT

SNIPPETS = re.findall(r"```python\n(.*?)```", (ROOT / "docs/reference/python.md").read_text(), re.DOTALL)


@pytest.mark.parametrize("number", range(max(3, len(SNIPPETS))))
def test_each_snippet_runs_as_written(number, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(SNIPPETS[number], {})
