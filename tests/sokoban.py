"""Sokoban as a world file, on the independent simulator.

`python tests/sokoban.py FILE...` plays files of Boxoban levels, and prints the wins and the agent's CPU time.
"""

import sys
import time
from pathlib import Path

from fogplan import Agent, World
from fogplan_lab.episode import load_kernels
from random_worlds import MOST_STEPS, Scenario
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


def timed_episode(scenario):
    """Whether a new agent wins, and its seconds of CPU."""
    agent, simulator, state = Agent(world=World(**scenario.keys)), scenario.simulator, scenario.start
    seconds = 0
    for _ in range(MOST_STEPS):
        image, _ = simulator.observe(state, scenario.view)
        started = time.thread_time()
        action = agent.act({"image": image, "direction": state.heading, "mission": ""}).action
        seconds += time.thread_time() - started
        if action is None or (state := simulator.step(state, action)).ending:
            break
    return state.ending == "won", seconds


if __name__ == "__main__":
    load_kernels()
    for path in sys.argv[1:]:
        # Each level follows a line with its number.
        pictures = [each.partition("\n")[2] for each in Path(path).read_text().split(";")[1:]]
        wins, seconds = zip(*(timed_episode(sokoban(each)) for each in pictures), strict=True)
        mean, most = 1000 * sum(seconds) / len(seconds), 1000 * max(seconds)
        print(f"{path}: won {sum(wins)} of {len(wins)}, in {mean:.1f} ms a level, and at most {most:.0f} ms")
