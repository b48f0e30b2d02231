"""Shows a MiniGrid level in any layout that `encoding` can describe. It shares no code with the reader."""

from typing import NamedTuple

import gymnasium as gym
import numpy as np

from fogplan import World

COMPASS = "east", "south", "west", "north"
VECTORS = (1, 0), (0, 1), (-1, 0), (0, -1)
EMPTY, WALL, AGENT = (1, 0, 0), (2, 5, 0), 10
TYPES = {"wall": 2, "door": 4, "key": 5, "ball": 6, "box": 7, "goal": 8, "lava": 9}
NUMBERINGS = [
    tuple(COMPASS[(first + way * n) % 4] for n in range(4)) for way in (1, -1) for first in range(4)
]


class Layout(NamedTuple):
    axes: str = "x y"
    channels: tuple = ("type", "colour", "state")
    directions: tuple = COMPASS
    view: str = "egocentric"
    size: tuple = (7, 7)  # of a window; for a map with fog, of the egocentric window that clears it
    agent: tuple = (3, 6)
    own_cell: str = "hand"  # or "ground", "empty", or "agent" for the agent's own type
    occludes: bool = True
    has_fog: bool = False

    @property
    def keys(self):
        """The `encoding` that describes it."""
        keys = {key: getattr(self, key) for key in ("axes", "channels", "directions", "view")}
        is_marked = self.own_cell == "agent" or {"agent", "heading"} & set(self.channels)
        return keys | {"hand": self.own_cell == "hand"} | ({} if is_marked else {"agent": self.agent})

    @property
    def world(self):
        return World(encoding=self.keys)


def random_layout(dice, is_plain=False):
    """A plain layout differs from MiniGrid's only in what `learn` looks for."""
    view, channels = dice.choice(["egocentric", "north up", "map"]), ["type", "colour", "state"]
    width, height = (dice.choice([3, 5, 7, 9]),) * 2 if is_plain else (dice.randint(3, 9), dice.randint(3, 9))
    agent = width // 2, height // 2 if view == "north up" else height - 1
    own_cell = "agent" if view == "map" else dice.choice(["hand", "ground", "empty", "agent"][: 4 - is_plain])
    if not is_plain:
        # A north-up window shows all four neighbours, and an egocentric one at least the cell ahead.
        margin = view == "north up"
        agent = dice.randint(margin, width - 1 - margin), dice.randint(1, height - 1 - margin)
        channels += dice.choice([[], ["wall"], ["ground"], ["other"], ["wall", "door", "other"]])
        if dice.random() < 0.15:
            channels = ["colour", "state", "unseen", *TYPES]
        if "type" not in channels or dice.random() < 0.4:
            channels.append(dice.choice(["agent", "heading"]))
            own_cell = dice.choice(["ground", "empty", "hand"][: 2 + (view != "map")])
    dice.shuffle(channels)
    axes, directions = dice.choice(["x y", "row column"]), dice.choice(NUMBERINGS)
    occludes, has_fog = dice.random() < 0.5, view == "map" and dice.random() < 0.5
    return Layout(
        axes, tuple(channels), directions, view, (width, height), agent, own_cell, occludes, has_fog
    )


class LaidOut(gym.ObservationWrapper):
    def __init__(self, env, layout):
        super().__init__(env)
        self.layout = layout

    def observation(self, obs):
        level, layout = self.unwrapped, self.layout
        number, here = layout.directions.index(COMPASS[level.agent_dir]), tuple(level.agent_pos)
        places = self._window(3 if layout.view == "north up" else level.agent_dir)
        shown = self._lit(places) if layout.occludes else set(places.values())
        if layout.view == "map":
            self.known = shown | (self.known if level.step_count else set())
            places = {cell: cell for cell in np.ndindex(level.width, level.height)}
            shown = self.known if layout.has_fog else places
        cells = np.zeros((*np.add(max(places), 1), 3), np.uint8)
        for at, cell in places.items():
            if cell in shown:
                cells[at] = self._code(cell)
        own = next(at for at, cell in places.items() if cell == here)
        cells[own] = {
            "hand": level.carrying.encode() if level.carrying else EMPTY,
            "ground": self._code(here),
            "empty": EMPTY,
            "agent": (AGENT, 0, number),
        }[layout.own_cell]
        image = np.dstack([self._channel(name, cells, own, number) for name in layout.channels])
        image = image if layout.axes == "x y" else image.swapaxes(0, 1)
        return {**obs, "image": image.astype(np.uint8), "direction": number}

    def _window(self, up):
        """The level's cell for each cell of the window, whose top lies in the direction `up`."""
        (x, y), (column, row) = self.unwrapped.agent_pos, self.layout.agent
        (ux, uy), (rx, ry) = VECTORS[up], VECTORS[(up + 1) % 4]
        return {
            (i, j): (x + (row - j) * ux + (i - column) * rx, y + (row - j) * uy + (i - column) * ry)
            for i, j in np.ndindex(self.layout.size)
        }

    def _lit(self, places):
        """The window's cells that touch a clear one to which a chain of clear cells leads from the agent."""
        inside, lit = set(places.values()), set()
        reached = [tuple(self.unwrapped.agent_pos)]
        for x, y in reached:
            for dx, dy in np.ndindex(3, 3):
                if (cell := (x + dx - 1, y + dy - 1)) in inside:
                    lit.add(cell)
                    kind, _, state = self._code(cell)
                    if cell not in reached and kind != WALL[0] and not state:
                        reached.append(cell)
        return lit

    def _code(self, cell):
        level = self.unwrapped
        if not (0 <= cell[0] < level.width and 0 <= cell[1] < level.height):
            return WALL
        return thing.encode() if (thing := level.grid.get(*cell)) else EMPTY

    def _channel(self, name, cells, own, number):
        kinds, names = cells[..., 0], self.layout.channels
        is_ground = np.isin(kinds, [TYPES["wall"], TYPES["goal"], EMPTY[0]]) & ("ground" in names)
        if name == "type":
            is_layered = np.isin(kinds, [TYPES[each] for each in names if each in TYPES])
            return np.where(is_ground, 0, np.where(is_layered, EMPTY[0], kinds))
        if name in ("agent", "heading"):
            marks = np.full(kinds.shape, 0 if name == "agent" else 4)
            marks[own] = 1 if name == "agent" else number
            return marks
        return {
            "colour": cells[..., 1],
            "state": cells[..., 2],
            "ground": np.where(is_ground, kinds, kinds > 0),
            "other": np.full(kinds.shape, 77),
        }.get(name, kinds == TYPES.get(name, 0))
