"""Decisions in words."""

from functools import lru_cache

from fogplan_core.actions import DROP, FORWARD, LEFT, PICKUP, RIGHT, TOGGLE
from fogplan_core.belief import Belief, Purpose, Subgoal
from fogplan_core.evidence import is_falsified
from fogplan_core.goal import Verb
from fogplan_core.ledger import Rule
from fogplan_core.planning import Abstention
from fogplan_core.rules import TILE
from fogplan_core.tiles import LOCKED_DOOR, OBSTACLE, tile_name
from fogplan_planner.caution import tries_at
from fogplan_planner.clauses import BESIDE, SUBJECT, Agenda
from fogplan_planner.scene import scene_of

_AIMS = {
    Purpose.REACH: "reach the {thing} at {cell}",
    Purpose.FACE: "go to the {thing} at {cell}",
    Purpose.HOLD: "pick up the {thing} at {cell}",
    Purpose.OPEN: "open the {thing} at {cell}",
    Purpose.PLACE: "put the {thing} down at {cell}",
    Purpose.EXPLORE: "explore from {cell}",
    Purpose.OPEN_TO_LOOK: "open the {thing} at {cell} to see what it hides",
    Purpose.TRY_KEY: "try another key on the {thing} at {cell}",
    Purpose.LOOK_AGAIN: "look again from {cell}",
    Purpose.WAIT: "wait for a ball to move",
    Purpose.CONFIRM: "say done",
}
_FAILURES = {
    LEFT: "allowed no left turn",
    RIGHT: "allowed no right turn",
    FORWARD: "could not be entered",
    PICKUP: "could not be lifted",
    DROP: "took no drop",
    TOGGLE: "did not open",
}
_MOST_NAMED = 3
DONE_OPTION = "under BABYAI_DONE_ACTIONS, which wants `done` after each clause, pass done_actions=True"


@lru_cache(maxsize=8192)
def aim(subgoal: Subgoal, rules: tuple[Rule, ...]) -> str:
    text = _AIMS.get(subgoal.purpose, "follow the plan")
    return with_rules(text.format(thing=tile_name(subgoal.tile), cell=(subgoal.x, subgoal.y)), rules)


def with_rules(reason: str, rules: tuple[Rule, ...]) -> str:
    return f"{reason} (learned: {'; '.join(map(str, rules))})" if rules else reason


def stall(belief: Belief) -> tuple[Abstention, str]:
    """Why the agent stops going round."""
    cause = f"{belief.headway.replans} plans in a row led to nothing new, around {belief.pose[:2]}"
    relocks = [f"the door at {cell} locks again" for cell in belief.ledger.relocking]
    return Abstention.BLOCKED, "blocked: " + _listed([cause, *relocks, *_blocks(belief)])


def dead_end(belief: Belief, agenda: Agenda) -> tuple[Abstention, str]:
    """Why nothing is left to try."""
    blocks = _blocks(belief)
    if blocks and not belief.destroyed:
        return Abstention.BLOCKED, "blocked: " + _listed(blocks)

    scene, due = scene_of(belief, agenda.table), agenda.due(belief.progress)
    causes = [f"the {tile_name(belief.destroyed)} was destroyed"] if belief.destroyed else []
    for index, clause in enumerate(belief.goal.clauses):
        for description, column in ((clause.subject, SUBJECT), (clause.partner, BESIDE)):
            if description is not None and due >> index & 1:
                tag = agenda.table.item(index, column)
                name = "matching object" if clause.verb == Verb.MATCH else description
                seen = scene.hand & tag or (scene.cells & tag).any()
                causes.append(
                    f"no way to {clause.verb.name.lower()} the {name}" if seen else f"no {name} was found"
                )
    locks = [
        f"the {tile_name(scene.cells.item(at) & TILE)} at {scene.pose(at * 4)[:2]} stays locked"
        for at in ((scene.cells & TILE) >> 3 == LOCKED_DOOR).nonzero()[0].tolist()
    ]
    doubts = [] if belief.destroyed else _doubts(belief, due)
    details = "; ".join(filter(None, map(_listed, (doubts, causes, blocks, locks))))
    return (
        (Abstention.BLOCKED, f"blocked: {details}")
        if doubts
        else (Abstention.UNSOLVABLE, f"unsolvable: {details}")
    )


def _blocks(belief: Belief) -> list[str]:
    chart, ledger = belief.chart, belief.ledger
    failed = dict.fromkeys(trial[:3] for trial in ledger.trials if is_falsified(ledger, trial))
    return [
        f"the {tile_name(chart.at(x, y))} at {x, y} {_FAILURES.get(action, 'failed')}"
        f" in {tries_at(belief, x, y, action)} tries"
        for x, y, action in failed
    ]


def _doubts(belief: Belief, due: int) -> list[str]:
    """Why a way may exist although none was found."""
    clauses = [clause for index, clause in enumerate(belief.goal.clauses) if due >> index & 1]
    things = [thing for clause in clauses for thing in (clause.subject, clause.partner) if thing]
    by_origin = any(thing.side or thing.same or thing.room is not None for thing in things)
    doubts = {
        "the agent is lost, or a new episode began without reset()": belief.shelved is not None,
        "things have moved, so it cannot tell which one is meant": by_origin and belief.changed_at > 0,
        "it cannot tell which object matches": any(clause.verb == Verb.MATCH for clause in clauses),
        "it does not know what an obstacle does": bool((belief.chart.tiles >> 3 == OBSTACLE).any()),
    }
    return [doubt for doubt, holds in doubts.items() if holds]


def _listed(parts: list[str]) -> str:
    more = len(parts) - _MOST_NAMED
    return "; ".join(parts[:_MOST_NAMED]) + (f"; and {more} more" if more > 0 else "")
