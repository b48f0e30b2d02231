import pytest

from manual import ROOT, as_released, run_page

# These take minutes, never end, or need a cluster. Other tests run them with other arguments.
ONLY_PARSED = "train", "reproduce", "serve", "--connect", "shard-*"
RELEASED_PAGES = {
    "README.md": 1,
    "docs/cli.md": 8,
    "docs/datasets.md": 6,
    "docs/deploy.md": 1,
    "docs/environments.md": 3,
    "docs/missions.md": 1,
    "docs/monitor.md": 1,
    "docs/monitoring.md": 1,
    "docs/paper.md": 3,
    "docs/python.md": 3,
    "docs/ranker.md": 2,
    "docs/serving.md": 4,
    "docs/shocks.md": 3,
}


@pytest.fixture(autouse=True)
def elsewhere(datasets, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FOGPLAN_WORKERS", "1")


@pytest.mark.parametrize(
    "page", ["missions", "cli", "shocks", "datasets", "environments", "monitor", "stacks", "simulators"]
)
def test_every_command_and_snippet_runs_as_written(page, fogplan):
    assert run_page((ROOT / f"docs/{page}.md").read_text(), fogplan)


@pytest.mark.parametrize("page", RELEASED_PAGES)
def test_those_of_the_first_release_still_run(page, fogplan):
    assert run_page(as_released(page), fogplan, ONLY_PARSED) == RELEASED_PAGES[page]
