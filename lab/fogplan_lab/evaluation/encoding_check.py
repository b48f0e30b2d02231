"""Words a hint for a world whose `encoding` or `actions` do not explain random steps."""

import json
from contextlib import closing

from fogplan.layout.evidence import Evidence
from fogplan.layout.search import changes, with_encoding
from fogplan.layout.walks import better_actions, better_layout, count_errors, random_walks
from fogplan_core.errors import InvalidInput
from fogplan_lab.episode import AgentSettings
from fogplan_lab.scenario import Scenario


def encoding_hint(scenario: Scenario, settings: AgentSettings) -> str:
    """The changes to the world that predict random walks far better, in words; or nothing."""
    world = settings.load_world()
    try:
        with closing(scenario.make()) as env, settings.build() as agent:
            walks = random_walks(env, world, agent.observe, 0)
    except InvalidInput:
        return ""  # no layout makes an image of this observation
    evidence, better, keys = Evidence(walks), world, {}
    if found := better_layout(world, evidence):
        better = with_encoding(world, found.encoding)
        keys = {
            f"encoding.{key}": value for key, value in changes(world.parts.encoding, found.encoding).items()
        }
    if actions := better_actions(better, evidence):
        better, keys["actions"] = better.with_rows((), actions=actions), actions
    if not keys:
        return ""
    lines = (f"no {key}" if value is None else f"{key} = {json.dumps(value)}" for key, value in keys.items())
    return (
        f"the world's `{'` and `'.join(keys)}` look{'s' * (len(keys) == 1)} wrong for {scenario.env_id}. "
        f"With {' and '.join(lines)}, {count_errors(better, evidence)} of {len(evidence.steps)} random steps "
        f"are mispredicted; now {count_errors(world, evidence)} are."
    )
