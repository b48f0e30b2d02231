"""A belief as text, two characters a cell."""

from typing import Protocol

from fogplan_core.belief.ledger import Ledger
from fogplan_core.belief.map_simulator import MapSimulator, Outcome
from fogplan_core.belief.parts import BeliefMap, Plan, Pose, Subgoal
from fogplan_core.goal.algebra import Goal
from fogplan_core.goal.purpose import Purpose
from fogplan_core.world.actions import ACTION_NAMES, HEADING_NAMES
from fogplan_core.world.compiling import CompiledWorld
from fogplan_core.world.tables import JUMPS
from fogplan_core.world.tiles import COLOUR_NAMES, KIND_NAMES, LANDMARKS, NOTHING, STOCK
from fogplan_core.world.transition import INTO_FOG

# By stock kind. The letter of a door, an object or a goal is followed by that of its colour.
_SYMBOLS = ("??", "  ", "##", "__", "/", "K", "O", "B", "G", "~~", "D", "L", "%%")
_COLOUR_LETTERS = dict(zip(COLOUR_NAMES, "rgbpye", strict=True))
AGENT_SYMBOLS = (">>", "vv", "<<", "^^")
PLAN_SYMBOL = " ."


class Drawable(Protocol):
    """The fields of a `Belief` that its drawing shows. `Belief.__str__` imports this module."""

    @property
    def chart(self) -> BeliefMap: ...
    @property
    def pose(self) -> Pose: ...
    @property
    def hand(self) -> int: ...
    @property
    def counter(self) -> int: ...
    @property
    def counter_values(self) -> tuple[int, ...]: ...
    @property
    def step(self) -> int: ...
    @property
    def mission(self) -> str: ...
    @property
    def goal(self) -> Goal: ...
    @property
    def progress(self) -> int: ...
    @property
    def plan(self) -> Plan: ...
    @property
    def ledger(self) -> Ledger: ...
    @property
    def shelved(self) -> BeliefMap | None: ...


def tile_symbol(compiled_world: CompiledWorld, tile: int) -> str:
    """The tile's two characters. A type that MiniGrid lacks gets its first letter, in lower case."""
    kind, colour, _ = compiled_world.legend.tiles[tile]
    like, letter = compiled_world.tables.stock[tile] >> 3, _COLOUR_LETTERS.get(colour, colour[:1].upper())
    if kind not in KIND_NAMES:
        return kind[0] + letter
    return _SYMBOLS[like] + letter if LANDMARKS >> like & 1 else _SYMBOLS[like]


def planned_cells(belief: Drawable, compiled_world: CompiledWorld) -> list[tuple[int, int]]:
    """The cells that the cached plan walks through, in order."""
    outcome, cells = (
        Outcome(belief.pose, belief.hand, {}, counters=(belief.counter, *belief.counter_values)),
        [],
    )
    simulator = MapSimulator(compiled_world, belief.chart, outcome)
    for action in belief.plan.actions:
        x, y, _ = outcome.pose
        outcome = simulator.predict(action, outcome, keep=True)
        if outcome.flags & INTO_FOG:
            break
        dx, dy = outcome.pose.x - x, outcome.pose.y - y
        length = 1 if outcome.flags & JUMPS or (dx and dy) else abs(dx + dy)
        cells += [(x + dx * step // length, y + dy * step // length) for step in range(1, length + 1)]
    return cells


def describe_subgoal(compiled_world: CompiledWorld, subgoal: Subgoal) -> str:
    purpose = subgoal.purpose.name.lower().replace("_", " ")
    return f"{purpose}: {compiled_world.legend.name(subgoal.tile)} at ({subgoal.x}, {subgoal.y})"


def draw_belief(belief: Drawable, compiled_world: CompiledWorld) -> str:
    """The known part of the map with the agent and its plan, then a few lines of text on the rest."""
    chart, pose = belief.chart, belief.pose
    columns, rows = (chart.tiles > 0).nonzero()
    xs, ys = [pose.x, *(columns + chart.left).tolist()], [pose.y, *(rows + chart.top).tolist()]
    symbols = {tile: tile_symbol(compiled_world, tile) for tile in {0, *chart.tiles.ravel().tolist()}}
    marks = {
        cell: PLAN_SYMBOL for cell in planned_cells(belief, compiled_world) if chart.at(*cell) == NOTHING
    }
    marks[pose.x, pose.y] = AGENT_SYMBOLS[pose.heading]
    lines = [
        "".join(marks.get((x, y)) or symbols[chart.at(x, y)] for x in range(min(xs), max(xs) + 1))
        for y in range(min(ys), max(ys) + 1)
    ]
    if own := sorted(
        {f"{symbols[tile]} {compiled_world.legend.name(tile)}" for tile in symbols if tile >= STOCK}
    ):
        lines.append(", ".join(own))

    hand = "nothing" if belief.hand == NOTHING else f"the {compiled_world.legend.name(belief.hand)}"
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
        subgoal = describe_subgoal(compiled_world, belief.plan.subgoal)
        lines.append(f"plan: {subgoal}, length {len(belief.plan.actions)}")
    lines += [f"rule: {rule}" for rule in belief.ledger.rules]
    lines += [f"rule: the door at {cell} locks again" for cell in belief.ledger.relocking]
    lines += [
        f"failing: {ACTION_NAMES[trial.action]} at ({trial.x}, {trial.y}), {trial.failures} in a row"
        for trial in belief.ledger.trials
        if trial.failures
    ]
    return "\n".join(lines)
