"""A belief as text, two characters a cell."""

from fogplan_core.actions import ACTION_NAMES, FORWARD, HEADING_NAMES, LEFT, RIGHT
from fogplan_core.belief import Belief, Purpose, Subgoal
from fogplan_core.ledger import RuleKind
from fogplan_core.tiles import LANDMARKS, NOTHING, WALKABLE, tile_name

# By kind. A landmark's letter is followed by its colour's.
_SYMBOLS = ("??", "  ", "##", "__", "/", "K", "O", "B", "G", "~~", "D", "L", "%%")
_COLOUR_LETTERS = "rgbpye"
AGENT_SYMBOLS = (">>", "vv", "<<", "^^")
PLAN_SYMBOL = " ."


def tile_symbol(tile: int) -> str:
    kind = tile >> 3
    return _SYMBOLS[kind] + _COLOUR_LETTERS[tile & 7] if LANDMARKS >> kind & 1 else _SYMBOLS[kind]


def planned_cells(belief: Belief) -> list[tuple[int, int]]:
    """The cells that the cached plan walks through, in order."""
    stride = next((rule.value for rule in belief.ledger.rules if rule.kind == RuleKind.STRIDE), 1)
    exchanged = {rule.subject for rule in belief.ledger.rules if rule.kind == RuleKind.TURNS_EXCHANGED}
    pose, cells = belief.pose, []
    for action in belief.plan.actions:
        if action in (LEFT, RIGHT):
            right = (action == RIGHT) != (belief.chart.at(pose.x, pose.y) in exchanged)
            pose = pose._replace(heading=(pose.heading + (1 if right else -1)) % 4)
        for covered in range(stride if action == FORWARD else 0):
            x, y = pose.front
            if covered and not WALKABLE >> (belief.chart.at(x, y) >> 3) & 1:
                break
            pose = pose._replace(x=x, y=y)
            cells.append((x, y))
    return cells


def describe_subgoal(subgoal: Subgoal) -> str:
    purpose = subgoal.purpose.name.lower().replace("_", " ")
    return f"{purpose}: {tile_name(subgoal.tile)} at ({subgoal.x}, {subgoal.y})"


def draw_belief(belief: Belief) -> str:
    """The known part of the map with the agent and its plan, then what a map cannot show."""
    chart, pose = belief.chart, belief.pose
    columns, rows = (chart.tiles > 0).nonzero()
    xs, ys = [pose.x, *(columns + chart.left).tolist()], [pose.y, *(rows + chart.top).tolist()]
    marks = {cell: PLAN_SYMBOL for cell in planned_cells(belief) if chart.at(*cell) == NOTHING}
    marks[pose.x, pose.y] = AGENT_SYMBOLS[pose.heading]
    lines = [
        "".join(marks.get((x, y)) or tile_symbol(chart.at(x, y)) for x in range(min(xs), max(xs) + 1))
        for y in range(min(ys), max(ys) + 1)
    ]

    hand = "nothing" if belief.hand == NOTHING else f"the {tile_name(belief.hand)}"
    lines.append(
        f"step {belief.step}: at ({pose.x}, {pose.y}) facing {HEADING_NAMES[pose.heading]}, holding {hand}"
    )
    if belief.shelved is not None:
        lines.append("lost: this map is not yet placed on the earlier one")
    if belief.mission:
        lines.append(
            f"mission: {belief.mission!r}, {belief.progress.bit_count()} of {len(belief.goal.clauses)} met"
        )
    if belief.plan.subgoal.purpose != Purpose.NONE:
        lines.append(f"plan: {describe_subgoal(belief.plan.subgoal)}, length {len(belief.plan.actions)}")
    lines += [f"rule: {rule}" for rule in belief.ledger.rules]
    lines += [f"rule: the door at {cell} locks again" for cell in belief.ledger.relocking]
    lines += [
        f"failing: {ACTION_NAMES[trial.action]} at ({trial.x}, {trial.y}), {trial.failures} in a row"
        for trial in belief.ledger.trials
        if trial.failures
    ]
    return "\n".join(lines)
