"""The snippets of each release's manual, taken from git, run unchanged."""

import pytest

from manual import ONLY_PARSED, RELEASES, SNIPPET, as_released, git, run_page

# Each page's Python snippets, worlds and commands.
SNIPPETS = {
    "0.1.0": {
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
    },
    "0.2.0": {
        "README.md": 1,
        "docs/cli.md": 8,
        "docs/code.md": 1,
        "docs/datasets.md": 8,
        "docs/deploy.md": 1,
        "docs/environments.md": 3,
        "docs/learning.md": 4,
        "docs/missions.md": 2,
        "docs/monitor.md": 1,
        "docs/monitoring.md": 1,
        "docs/paper.md": 3,
        "docs/python.md": 4,
        "docs/ranker.md": 3,
        "docs/serving.md": 4,
        "docs/shocks.md": 3,
        "docs/simulators.md": 3,
        "docs/stacks.md": 4,
        "docs/worlds.md": 12,
    },
}


@pytest.mark.slow
@pytest.mark.parametrize(("release", "page"), [(each, page) for each in RELEASES for page in SNIPPETS[each]])
def test_a_released_page_still_runs(release, page, fogplan, page_folder):
    assert run_page(as_released(page, release), fogplan, ONLY_PARSED) == SNIPPETS[release][page]


@pytest.mark.parametrize("release", RELEASES)
def test_no_page_with_a_snippet_is_left_out(release):
    files = git("ls-tree", "-r", "--name-only", RELEASES[release], "README.md", "docs").decode().split()
    pages = {page for page in files if page.endswith(".md") and SNIPPET.search(as_released(page, release))}
    assert "README.md" in pages and pages <= SNIPPETS[release].keys()
