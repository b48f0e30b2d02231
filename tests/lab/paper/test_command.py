import csv
import json
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from fogplan_lab.paper import sections
from fogplan_lab.paper.run import JOBS

pytestmark = pytest.mark.slow

CLAIMS = Path(__file__).parents[3] / "docs/explanation/paper/claims.csv"
PUBLISHED = list(csv.DictReader(CLAIMS.read_text().splitlines()))


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper") / "report"
    command = [sys.executable, "-m", "fogplan_cli", "reproduce", "--quick", "--json", "--report", folder]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout), folder


def test_every_section_is_run():
    modules = {path.stem for path in Path(sections.__file__).parent.glob("[!_]*.py")}
    assert {name for job in JOBS for name in job} == modules


def test_each_row_has_both_figures_an_interval_and_a_verdict(quick):
    rows, _ = quick
    assert {row["section"] for row in rows} == set(range(3, 10))
    assert len({row["claim"] for row in rows}) == len(rows)
    for row in rows:
        assert row["low"] - 1e-9 <= row["ours"] <= row["high"] + 1e-9, row
        assert row["seeds"] > 1
        assert row["verdict"] == "reproduced" or not row["low"] <= row["paper"] <= row["high"]


def test_what_the_manual_reports_as_reproduced_or_better_still_is(quick):
    reported = [row["claim"] for row in PUBLISHED if row["verdict"] != "not reproduced"]
    refuted = {row["claim"] for row in quick[0] if row["verdict"] == "not reproduced"}
    # An eighth of the training is too little for these.
    assert refuted & set(reported) <= {
        "success on new colours, Omega-TD with the spectral encoder",
        "Omega-bel, relational: transition accuracy",
        "Omega-bel, relational: transition recall over 3 classes",
    }
    assert len(reported) > len(refuted)


def test_the_product_keeps_the_papers_guarantees(quick):
    guarantees = [
        row
        for row in quick[0]
        if row["section"] in (3, 9)
        or row["claim"].startswith(("firewall", "hallucination", "Fragile Key", "Jammed Door: success"))
    ]
    assert len(guarantees) == 13
    assert [row["ours"] for row in guarantees] == pytest.approx(
        [row["paper"] for row in guarantees], abs=1e-4
    )


def test_the_report_has_every_row_in_its_table_and_its_figures(quick):
    rows, folder = quick
    assert json.loads((folder / "rows.json").read_text()) == rows
    for row in rows:
        assert f"| {row['section']} | {row['claim']} |" in (folder / "table.md").read_text()
        assert (
            row["claim"] in ElementTree.parse(folder / f"section-{row['section']}.svg").getroot().itertext()
        )


def test_the_manual_has_the_same_claims(quick):
    reported = re.findall(r"^\| (\d) \| ([^|]+) \| (-?[\d.]+) \|", (quick[1] / "table.md").read_text(), re.M)
    assert [(row["section"], row["claim"], row["paper"]) for row in PUBLISHED] == reported != []


def test_the_table_is_printed_with_a_count_of_verdicts(fogplan, monkeypatch):
    monkeypatch.setattr("fogplan_lab.paper.run.JOBS", [("exactness",)])
    header, belief, _, _, count = fogplan("reproduce", "--quick", "--workers", 1).splitlines()
    assert header.split() == ["section", "claim", "paper", "ours", "95%", "interval", "seeds", "verdict"]
    assert belief.endswith("reproduced")
    assert count == "2 reproduced"


def test_bad_arguments_are_refused_before_anything_runs(fogplan, tmp_path):
    (tmp_path / "table.md").write_text("mine")
    assert "is not empty" in fogplan("reproduce", "--report", tmp_path, fails=True)
    assert "table.md" in fogplan("reproduce", "--report", tmp_path / "table.md", fails=True)
    assert "is not frontier, learned" in fogplan("reproduce", "--ranker", "oracle", fails=True)
    assert (tmp_path / "table.md").read_text() == "mine"
