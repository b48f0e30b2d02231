"""What an agent has learned, for people: the rows, their evidence, and what is still untested."""

from fogplan import Agent, Belief
from fogplan.layout.search import encoding_line
from fogplan_core.belief.context import compiled_world_in
from fogplan_core.belief.evidence import support_of
from fogplan_core.belief.value import context_of
from fogplan_core.world.rows import Encoding
from fogplan_core.world.tables import BUMP, ENTER, EVENT_NAMES, LIFT, NEAR, TOGGLE_IT
from fogplan_core.world.tiles import STOCK


def describe_findings(agent: Agent, given: Encoding | None = None) -> str:
    """`given` is the encoding that the agent began with."""
    belief = agent.belief
    if belief is None:
        return "Nothing has been played."
    ledger, kept = belief.ledger, agent.learned_rules
    rows = [
        f"{row} (seen {confirmed} time{'s' * (confirmed != 1)}"
        + f", contradicted {contradicted}" * bool(contradicted)
        + ")"
        for row, (confirmed, contradicted) in zip(ledger.rules, support_of(ledger), strict=True)
        if row in kept
    ]
    rows += [f"the goal is to {ledger.model.goal}"] * bool(ledger.model.goal)
    rows += [f"the actions are {', '.join(ledger.model.actions)}"] * bool(ledger.model.actions)
    encoding = agent.world.parts.encoding
    rows += [encoding_line(agent.world, encoding)] if given and encoding != given else []
    lines = ["Learned:", *(f"  {row}" for row in rows or ["nothing: the world went as described"])]
    untested = [f"  {kind}: {', '.join(events)}" for kind, events in _untested(belief).items() if events]
    return "\n".join(lines + ["Untested:", *untested] * bool(untested))


def describe_meanings(meanings: dict[str, str | None]) -> str:
    """The lines to add for missions that change, each with its meaning."""
    lines = [f"  {mission!r}: {meaning or 'not found'}" for mission, meaning in meanings.items()]
    if not all(meanings.values()):
        lines.append("  Play more episodes, or write `words`. If the text never matters, pass --mission ''.")
    return "\n".join(["", "Missions:", *lines]) if lines else ""


def _untested(belief: Belief) -> dict[str, list[str]]:
    """For each type of the world's own, the events that have been caused on none of its colours."""
    compiled_world = compiled_world_in(context_of(belief), experiment=True)
    tiles = compiled_world.legend.tiles
    # A step at a tile is one experiment, whether it enters or bumps.
    tested = {(tiles[test.tile].kind, ENTER if test.event == BUMP else test.event) for test in belief.tests}
    return {
        tile.kind: [
            EVENT_NAMES[event]
            for event in (ENTER, BUMP, LIFT, TOGGLE_IT, NEAR)
            if compiled_world.tables.experiment_mask[number] >> event & 1
            and (tile.kind, ENTER if event == BUMP else event) not in tested
        ]
        for number, tile in tiles.items()
        if number >= STOCK
    }
