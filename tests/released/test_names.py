"""The import paths that the first release showed to users."""

import ast
import re
from pkgutil import resolve_name

import pytest

from manual import as_released

PATHS = (
    "fogplan_planner.mission:compile_mission",
    "fogplan_core.frontier:FrontierRanker",
    "fogplan_ranker.features:FEATURE_NAMES",
    "fogplan_lab.episode:run_episode",
    "fogplan_lab.scenario:Scenario",
    "fogplan_lab.truth:is_solvable",
    "fogplan_lab.worlds:from_picture",
    "fogplan_lab.learner:Learner",
    "fogplan_lab.datasets.views:StoredView",
    "fogplan_lab.paper.parts.frozen_map:FrozenMap",
    "fogplan_lab.paper.parts.prior:WithPrior",
    "fogplan_lab.paper.parts.reactive:OmegaTd",
)


@pytest.mark.parametrize("path", PATHS)
def test_a_name_is_where_it_was(path):
    assert resolve_name(path)


@pytest.mark.parametrize(
    ("folder", "package"), [("clients/python", "fogplan"), ("lab", "fogplan_lab.shocks")]
)
def test_a_package_exports_all_that_it_did(folder, package):
    source = as_released(f"{folder}/{package.replace('.', '/')}/__init__.py")
    names = ast.literal_eval(re.search(r"__all__ = (\[.*?\])", source, re.DOTALL)[1])
    assert len(names) > 10 and set(names) <= set(dir(resolve_name(package)))
