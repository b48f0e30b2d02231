"""Writes ground rules and actions into a world's tables, with the facts about them that the search uses."""

from collections.abc import Mapping, Sequence
from itertools import chain

from fogplan_core.limits import MAX_ACTIONS, MAX_COUNTER
from fogplan_core.record import array_of
from fogplan_core.world import tables as t
from fogplan_core.world.actions import (
    COMPASS,
    DROP,
    FORWARD,
    LEFT,
    OWN,
    PICKUP,
    PRIMITIVE_NAMES,
    RIGHT,
    TOGGLE,
)
from fogplan_core.world.effects.base import TILE_CLASS
from fogplan_core.world.grounding import Ground
from fogplan_core.world.tables import ANY, Change, Condition, GroundRule, Instruction, Tables
from fogplan_core.world.tiles import TILE_COUNT

_ACTION_OF_EVENT = {t.LIFT: PICKUP, t.TOGGLE_IT: TOGGLE, t.DROP_ON: DROP, t.MEET: DROP}


def write_rules(tables: Tables, ground: Sequence[Ground], more_flags: Sequence[int]) -> object:
    """Write the rules, which are in order of tile. Returns the memory that the tables now point to."""
    rules, instructions, changes = list[GroundRule](), list[Instruction](), list[Change]()
    conditions = list[Condition]()

    def listed(pairs: Sequence[tuple[int, int]]) -> dict[str, int]:
        changes.extend(Change(tile=was, becomes=now) for was, now in pairs)
        return {"first_change": len(changes) - len(pairs), "end_change": len(changes)}

    for row, flags in zip(ground, more_flags, strict=True):
        for primitive, operation in row.operations:
            operands = operation._asdict()
            span = listed(operands.pop("changes"))
            instructions.append(Instruction(primitive=primitive, **operands, **span))
        conditions.extend(Condition(*each) for each in row.conditions)
        x, y = row.at or (0, 0)
        # The lifting or dropping that the action itself does comes first, and is never delayed.
        delayed = sum(not each.flags & (t.LIFTS | t.DROPS) for _, each in row.operations) if row.after else 0
        rules.append(
            GroundRule(
                flags=row.flags | flags,
                source=row.source,
                event=row.event,
                tile=row.tile,
                holding=row.holding,
                beside=row.beside,
                side=row.side,
                count=row.least_tally,
                x=x,
                y=y,
                first_condition=len(conditions) - len(row.conditions),
                end_condition=len(conditions),
                period=row.period,
                chance=row.chance,
                first_instruction=len(instructions) - len(row.operations),
                first_delayed=len(instructions) - delayed,
                end_instruction=len(instructions),
                after=row.after,
                lasts=row.lasts,
                becomes=row.relaxed.becomes,
                hand=row.relaxed.hand,
                beside_becomes=row.relaxed.beside_becomes,
                adds=row.relaxed.adds,
                **listed(row.relaxed.changes),
            )
        )
        tables.first_rule[row.tile + 1] = len(rules)
        tables.events |= row.event_bit
        tables.has_underfoot_rules |= row.event >= t.ON_OWN_CELL
        tables.flags |= row.flags | flags
    for tile in range(1, TILE_COUNT + 1):
        tables.first_rule[tile] = max(tables.first_rule[tile], tables.first_rule[tile - 1])
    arrays = (
        array_of(GroundRule, rules),
        array_of(Instruction, instructions),
        array_of(Condition, conditions),
        array_of(Change, changes),
    )
    tables.rules, tables.instructions, tables.conditions, tables.changes = arrays
    return arrays


def summarise_rules(tables: Tables, ground: Sequence[Ground], traits: Mapping[int, int]) -> None:
    """Write the facts that let the search leave out work in a world that has no need of it."""
    for row in ground:
        tables.counts |= row.least_tally > 0
        tables.has_remote_effects |= bool(row.relaxed.changes)
        if row.relaxed.adds > 0:
            # What is not used up may be used again and again.
            once = row.relaxed.becomes != ANY or row.relaxed.hand != ANY
            tables.worth[row.tile] = max(tables.worth[row.tile], row.relaxed.adds if once else MAX_COUNTER)
    tables.eventful_steps = any(
        row.event in (t.ENTER, t.BUMP, t.NEAR) or _acts_underfoot(row) for row in ground
    )
    tables.single_steps = not any(
        row.event == t.STEP or _acts_underfoot(row) or (row.flags & t.MOVES_AGENT and row.event != t.TURN)
        for row in ground
    )
    tables.relaxable = all(_is_relaxable(row, ground, traits) for row in ground)


def _acts_underfoot(row: Ground) -> bool:
    """Whether a step, a turn or leaving a cell does more than lengthen that step or mirror that turn."""
    usual = {t.STEP: t.STRIDES, t.TURN: t.MIRRORS}.get(row.event)
    return row.event in t.UNDERFOOT_EVENTS and any(each.flags != usual for _, each in row.operations)


def _is_relaxable(row: Ground, ground: Sequence[Ground], traits: Mapping[int, int]) -> bool:
    """Whether the relaxed field reaches all that a plan can reach with this rule."""
    if not row.relaxed.is_sound or _acts_underfoot(row):
        return False
    if row.flags & (t.SLIDES | t.JUMPS) and (row.is_conditional or row.beside != ANY):
        return False
    if (jump := row.operation(t.JUMPS)) is None:
        return True
    # The field makes a jump as it would go on the map as it is, so both of its ends must stay as they are.
    ends = {row.tile, *chain(*jump.changes)}
    return (
        jump.destination == TILE_CLASS
        and not any(traits.get(tile, 0) & (t.PORTABLE | t.MOVES) for tile in ends)
        and not any(ends.intersection(chain(*other.conversions)) for other in ground)
        and not any(other.flags & t.PUSHES and other.tile in ends for other in ground)
    )


def write_actions(tables: Tables, actions: Sequence[str], ground: Sequence[Ground]) -> None:
    """Write the environment's numbering of the actions, and which of them distance fields use."""
    known = {name: primitive for primitive, name in enumerate(PRIMITIVE_NAMES)}
    primitives = [known.get(name, OWN + actions.index(name)) for name in actions]
    numbers = [actions.index(name) if name in actions else ANY for name in PRIMITIVE_NAMES]
    numbers += [number if OWN + number in primitives else ANY for number in range(MAX_ACTIONS)]
    interactions = {_ACTION_OF_EVENT.get(row.event) for row in ground if row.flags & t.MOVES_AGENT}
    moves = [FORWARD, LEFT, RIGHT, *range(COMPASS, COMPASS + 4)]
    moves += [action for action in (PICKUP, DROP, TOGGLE) if action in interactions]
    moves = [move for move in moves if numbers[move] != ANY]
    for array, values in ((tables.primitives, primitives), (tables.numbers, numbers), (tables.moves, moves)):
        for index, value in enumerate(values):
            array[index] = value
    tables.action_count, tables.move_count = len(primitives), len(moves)
    tables.usual_moves = moves == [FORWARD, LEFT, RIGHT] and not any(
        row.event == t.STEP or _acts_underfoot(row) for row in ground
    )
    tables.turns_freely = LEFT in moves and RIGHT in moves
    harmless = ("left", "right", "nothing", "done", "drop", "toggle")
    tables.idle = next((actions.index(name) for name in harmless if name in actions), 0)
