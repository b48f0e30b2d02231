"""XLand's tasks: from a benchmark or a file, and as the world that an agent is told."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fogplan_core.errors import InvalidInput
from fogplan_core.world.decoding import tile_for
from fogplan_core.world.model import World
from fogplan_core.world.rows import Event, Heading, Rule

Rows = tuple[tuple[int, ...], ...]
XLAND = World("xland")
_LEAST_TILES = 16
_HELD_FLOOR = "grey floor"

_SIDES: tuple[Heading, ...] = ("north", "east", "south", "west")
# By the number that begins a row.
_Conditions = dict[int, tuple[Event, Heading]]


def _sided(meets: int, nears: int) -> _Conditions:
    firsts: dict[Event, int] = {"meet": meets, "near": nears}
    return {number: (on, side) for on, first in firsts.items() for number, side in enumerate(_SIDES, first)}


_RULES: _Conditions = {1: ("lift", ""), 2: ("near", ""), 3: ("meet", ""), **_sided(4, 8)}
_GOALS: _Conditions = {1: ("lift", ""), 2: ("enter", ""), 3: ("near", ""), 4: ("meet", ""), **_sided(7, 11)}
_MISSIONS = {1: "pick up the {}", 2: "get to the {}", 5: "open the {}"}


class Ruleset(NamedTuple):
    """The fields of xminigrid's `RuleSet`. Rows of zeros are padding."""

    goal: tuple[int, ...]
    rules: Rows
    init_tiles: Rows


def told_world(ruleset: Ruleset, world: World = XLAND) -> World:
    """The world with the task's rules, and its goal as a rule that wins."""
    rules = [_condition(ruleset.goal, _GOALS)._replace(ends="won")]
    for row in (row for row in ruleset.rules if row[0]):
        rule = _condition(row, _RULES)
        effects: dict[str, Any] = {
            "lift": {"hand": _held_name(row[3:5])},
            "near": {"becomes": _name(row[3:5])},
            "meet": {"becomes": "empty", "beside_becomes": _name(row[5:7])},
        }
        rules.append(rule._replace(**effects[rule.on]))
        # xminigrid checks these after a drop too, so a thing that is put down on that side turns at once.
        if rule.on == "near" and rule.side:
            rules.append(Rule("drop", "empty", rule.tile, side=rule.side, **effects["near"]))
    if any(rule.hand == _HELD_FLOOR for rule in rules):
        rules.append(Rule("drop", "empty", _HELD_FLOOR, becomes="empty"))
    return world.with_rows(rules)


def mission_for(goal: tuple[int, ...]) -> str:
    """The words that MiniGrid has for the goal of a level without a ruleset; none for any other."""
    return _MISSIONS[goal[0]].format(_name(goal[1:3]).removeprefix("open ")) if goal[0] in _MISSIONS else ""


def _condition(row: tuple[int, ...], conditions: _Conditions) -> Rule:
    on, side = conditions[row[0]]
    return Rule(on, _name(row[1:3]), beside=_name(row[3:5]) if on == "meet" else "", side=side)


def _name(numbers: tuple[int, ...]) -> str:
    tile = tile_for(XLAND, numbers[0] | numbers[1] << 8)
    return "empty" if tile.kind == "empty" else str(tile)


def _held_name(numbers: tuple[int, ...]) -> str:
    """The name of a product in the pocket. Only type 0 empties it: floor stays until it is dropped."""
    if numbers[0] == 0:
        return "empty"
    return _HELD_FLOOR if _name(numbers) == "empty" else _name(numbers)


def load_rulesets(source: str, chosen: range) -> dict[str, list[Ruleset]]:
    """Those with the chosen numbers, by group. `source` is a benchmark's name, FILE or FILE:GROUP."""
    path, _, group = source.rpartition(":") if not Path(source).is_file() else (source, "", "")
    groups = _read_file(Path(path), group) if Path(path).is_file() else {source: _Benchmark(source)}
    found = {}
    for name, rulesets in groups.items():
        if chosen.start >= len(rulesets):
            raise InvalidInput("seed", f"{name} has {len(rulesets)} rulesets, so no number {chosen.start}")
        numbers = range(chosen.start, min(chosen.stop, len(rulesets)))
        found[name] = [_checked(rulesets[number], f"{name}[{number}]") for number in numbers]
    return _padded(found)


class _Benchmark:
    def __init__(self, name: str) -> None:
        import xminigrid

        if name.lower() not in (known := xminigrid.registered_benchmarks()):
            raise InvalidInput("benchmark", f"{name!r} is neither a file nor one of {', '.join(known)}")
        try:
            # It announces its download on standard output.
            with redirect_stdout(sys.stderr):
                self._benchmark = xminigrid.load_benchmark(name.lower())
        except (OSError, EOFError) as error:
            raise InvalidInput("benchmark", f"xminigrid cannot download or read {name}: {error}") from error

    def __len__(self) -> int:
        return int(self._benchmark.num_rulesets())

    def __getitem__(self, number: int) -> dict[str, Any]:
        return dict(vars(self._benchmark.get_ruleset(number)))


def _read_file(path: Path, group: str) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise InvalidInput("benchmark", f"{path} is not JSON: {error}") from None
    groups = content if isinstance(content, dict) else {path.stem: content}
    if not groups or not all(isinstance(each, list) for each in groups.values()):
        raise InvalidInput("benchmark", f"{path} holds neither a list of rulesets nor such lists by name")
    if group and group not in groups:
        raise InvalidInput("benchmark", f"{path} has no {group!r}, only {', '.join(groups)}")
    return {group: groups[group]} if group else groups


def _checked(given: Any, place: str) -> Ruleset:
    fields = []
    for name, width in zip(Ruleset._fields, (5, 7, 2), strict=True):
        try:
            listed = [given[name]] if name == "goal" else given[name]
            rows = np.array(listed if len(listed) else [[0] * width])
        except (KeyError, TypeError, ValueError, IndexError):
            rows = np.array(())
        if rows.shape[1:] != (width,) or rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() > 255:
            raise InvalidInput("benchmark", f"{place} needs `{name}`, in rows of {width} numbers up to 255")
        fields.append(tuple(map(tuple, rows.tolist())))
    (goal,), rules, tiles = fields
    if goal[0] not in _GOALS or any(row[0] and row[0] not in _RULES for row in rules):
        raise InvalidInput("benchmark", f"{place} has a kind of goal or rule that XLand's benchmarks do not")
    return Ruleset(goal, rules, tiles)


def _padded(groups: dict[str, list[Ruleset]]) -> dict[str, list[Ruleset]]:
    """The simulator is compiled for each size. Layouts depend on the number of tiles, so that is fixed."""

    def filled(rows: Rows, least: int) -> Rows:
        return rows + ((0,) * len(rows[0]),) * (least - len(rows))

    return {
        name: [
            Ruleset(goal, filled(rules, max(len(each.rules) for each in group)), filled(tiles, _LEAST_TILES))
            for goal, rules, tiles in group
        ]
        for name, group in groups.items()
    }
