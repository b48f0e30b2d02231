"""Sokoban as a world file, on the independent simulator."""

from random_worlds import Scenario
from simulator import State

_TILES = {"#": "wall", " ": "empty", "@": "empty", "$": "crate", ".": "target"}


def sokoban(picture, view=None):
    """`#` is a wall, `$` a crate, `.` a target and `@` the agent. The counter holds the crates in place."""
    rows = picture.strip("\n").splitlines()
    grid = {(x, y): _TILES[rows[y][x]] for x in range(len(rows[0])) for y in range(len(rows))}
    start = next((row.index("@"), y) for y, row in enumerate(rows) if "@" in row)
    push = {"on": "bump", "pushes": True, "beside": "empty"}
    place = {**push, "tile": "crate", "beside": "target", "beside_becomes": "placed", "adds": 1}
    keys = {
        "types": {"crate": 11, "target": 12, "placed": 13},
        "tiles": {"crate": {"opaque": True}, "placed": {"opaque": True}, "target": {"walkable": True}},
        "rules": [
            {**place, "count": picture.count("$") - 1, "ends": "won"},
            place,
            {**push, "tile": "crate"},
            {**push, "tile": "placed", "beside": "target", "becomes": "target", "beside_becomes": "placed"},
            {**push, "tile": "placed", "becomes": "target", "beside_becomes": "crate", "adds": -1},
        ],
    }
    return Scenario(keys, "", State(grid, start, 0), view)
