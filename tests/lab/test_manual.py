import pytest

from manual import ROOT, run_page

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "page", ["missions", "cli", "shocks", "datasets", "environments", "monitor", "stacks", "simulators"]
)
def test_every_command_and_snippet_runs_as_written(page, fogplan, page_folder):
    assert run_page((ROOT / f"docs/{page}.md").read_text(), fogplan)
