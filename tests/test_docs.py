"""The manual's snippets run, and its links lead somewhere."""

import re

import pytest

from manual import ONLY_PARSED, ROOT, SNIPPET, prose, run_page

PAGES = sorted(str(path.relative_to(ROOT)) for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")))


def anchors(path):
    """As GitHub derives them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(path):
    """Each relative link, as a file and an anchor, which may be empty."""
    for name, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", prose(path)):
        yield (path.parent / name).resolve() if name else path, anchor


@pytest.mark.parametrize("page", PAGES)
def test_every_relative_link_and_anchor_resolves(page):
    broken = [
        f"{target}#{anchor}"
        for target, anchor in links(ROOT / page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    assert set(ROOT.glob("docs/**/*.md")) - {target for target, _ in links(index)} == {index}


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if SNIPPET.search((ROOT / page).read_text())])
def test_every_command_snippet_and_world_runs_as_written(page, fogplan, page_folder):
    assert run_page((ROOT / page).read_text(), fogplan, ONLY_PARSED)
