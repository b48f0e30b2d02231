import re

from fogplan_core.world.presets import MINIGRID
from fogplan_core.world.rows import Encoding, Risk, Rule, Traits
from manual import ROOT

WORLDS = (ROOT / "docs/reference/world-files.md").read_text()


def test_the_reference_has_every_key_risk_and_example():
    words = {*Rule._fields, *Traits._fields, *Encoding._fields, *Risk._fields[1:]}
    words |= {risk.name for risk in MINIGRID.risks}
    assert [word for word in words if not re.search(rf"^{word} =|`{word}[` ]", WORLDS, re.MULTILINE)] == []
    assert [path for path in (ROOT / "examples/worlds").iterdir() if f"/{path.name})" not in WORLDS] == []


def test_the_map_of_the_code_names_only_files_that_exist():
    sources = [
        path.as_posix()
        for top in ("core", "services", "deploy", "tests")
        for path in (ROOT / top).rglob("*.py")
    ]
    named = re.findall(r"`([\w/]+\.py)`", (ROOT / "CONTRIBUTING.md").read_text())
    assert [name for name in named if not any(path.endswith(f"/{name}") for path in sources)] == []
