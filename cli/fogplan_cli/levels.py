"""Expands a command's patterns and options into the scenarios that it plays."""

import sys
from typing import TYPE_CHECKING

from fogplan_core.errors import InvalidInput

if TYPE_CHECKING:
    from fogplan_lab.scenario import Scenario


def checked_scenarios(
    patterns: list[str],
    env_args: list[str] | None,
    shocks: list[str] | None,
    wfc_patterns: str | None,
    success: str | None = None,
) -> tuple["Scenario", ...]:
    """The matching scenarios, validated before any work. WFC levels that lack their images are left out."""
    from fogplan.success import load_test
    from fogplan_lab.scenario import MissingPatterns, Scenario, match_environments

    load_test(success)
    env_ids, scenarios, cause = match_environments(patterns), [], None
    for env_id in env_ids:
        scenario = Scenario(env_id, tuple(env_args or ()), tuple(shocks or ()), wfc_patterns, success)
        try:
            scenario.make().close()
            scenarios.append(scenario)
        except MissingPatterns as error:
            cause = error
    if not scenarios:
        raise cause or InvalidInput("environment", "no pattern was given")
    if cause:
        print(f"fogplan: {len(env_ids) - len(scenarios)} levels left out, as {cause}", file=sys.stderr)
    return tuple(scenarios)
