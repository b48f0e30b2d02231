"""Levels about recipes, routes, needs, prospecting and growth."""

from itertools import product
from typing import ClassVar

from fogplan_lab.mechanics.course import Cell
from fogplan_lab.survival.level import PictureLevel

_WINS = {"reward": 1, "ends": "won"}
_FULL, _THIRST_PERIOD, _RIPENING = 5, 3, 12


class Workshop(PictureLevel):
    """The gem takes an axe, which takes one wood and a bench nearby. A bench takes two wood."""

    pictures = ("T@.T .#@. T@.*", "@.T#B @#... *.@#T", "T#*# @..@ T#T#")
    own_actions = ("use", "build", "craft")
    description: ClassVar = {
        "counters": {"wood": {"max": 3}, "axe": {"max": 1}},
        "rules": [
            {"on": "use", "tile": "tree", "becomes": "empty", "adds": {"wood": 1}},
            {"on": "build", "tile": "empty", "count": {"wood": 2}, "adds": {"wood": -2}, "becomes": "bench"},
            {"on": "craft", "nearby": ["bench"], "count": {"wood": 1}, "adds": {"wood": -1, "axe": 1}},
            {"on": "use", "tile": "gem", "count": {"axe": 1}, **_WINS},
        ],
    }

    def perform(self, action: str, front: Cell, kind: str) -> None:
        x, y = self.agent_pos
        if action == "use" and kind == "tree":
            self.put(front, "empty")
            self.counters["wood"] += 1
        elif action == "use" and kind == "gem" and self.counters["axe"]:
            self.end(won=True)
        elif action == "build" and kind == "empty" and self.spend(wood=2):
            self.put(front, "bench")
        elif action == "craft":
            nearby = {self.kind_at((x + i, y + j)) for i, j in product((-1, 0, 1), repeat=2)}
            if "bench" in nearby and self.spend(wood=1):
                self.counters["axe"] = 1


class Ford(PictureLevel):
    """Digging a rock gives a stone, and a stone bridges one cell of river."""

    pictures = (
        "@R.~.G @#.### .@.###",
        "@.RRRR.G @.####.# #......#",
        "R@~.G .@##. .###. .....",
        "R.@~~G R@.###",
    )
    own_actions = ("use", "build")
    description: ClassVar = {
        "counters": {"stone": {"max": 9}},
        "tiles": {"goal": {"reward": 1, "among": "river"}},
        "rules": [
            {"on": "use", "tile": "rock", "becomes": "empty", "adds": {"stone": 1}},
            {
                "on": "build",
                "tile": "river",
                "count": {"stone": 1},
                "adds": {"stone": -1},
                "becomes": "empty",
            },
        ],
    }

    def perform(self, action: str, front: Cell, kind: str) -> None:
        if action == "use" and kind == "rock":
            self.put(front, "empty")
            self.counters["stone"] += 1
        elif action == "build" and kind == "river" and self.spend(stone=1):
            self.put(front, "empty")


class Thirst(PictureLevel):
    """Water falls by one every three steps, and the agent dies without it. A river refills it."""

    pictures = ("@@........... #####~######. ############. #######G.....", "@@....G ##~####")
    own_actions = ("use",)
    description: ClassVar = {
        "counters": {"water": {"start": _FULL, "max": _FULL + 3}},
        "tiles": {"goal": {"reward": 1, "among": "wall"}},
        "rules": [
            {"on": "use", "tile": "river", "adds": {"water": _FULL}},
            {"on": "tick", "period": _THIRST_PERIOD, "adds": {"water": -1}},
            {"on": "tick", "below": {"water": 1}, "ends": "lost", "reward": -1},
        ],
    }

    def perform(self, action: str, front: Cell, kind: str) -> None:
        if kind == "river":
            self.counters["water"] = min(self.counters["water"] + _FULL, _FULL + 3)

    def react(self) -> None:
        self.counters["water"] -= self.is_due(_THIRST_PERIOD)
        if not self.counters["water"]:
            self.end(won=False)


class Vein(PictureLevel):
    """The gem lies out of sight, at the end of the passage that is lined with rock."""

    pictures = (
        "TTTTTT#RRRRRR ......@...... .TTTTT#RRRRR. .###########*",
        "RRRRRR#TTTTTT ......@...... .RRRRR#TTTTT. *###########.",
    )
    own_actions = ("use",)
    description: ClassVar = {
        "tiles": {"gem": {"among": "rock"}},
        "rules": [{"on": "use", "tile": "gem", **_WINS}],
    }

    def perform(self, action: str, front: Cell, kind: str) -> None:
        if kind == "gem":
            self.end(won=True)


class Orchard(PictureLevel):
    """A planted seed bears fruit after 12 steps, and picking that wins. Meanwhile, the gem pays 0.5."""

    pictures = ("@@...* ..####", "*..@. ###@.")
    own_actions = ("use", "build")
    description: ClassVar = {
        "counters": {"seed": {"start": 1, "max": 1}},
        "tiles": {"shoot": {"grows": "fruit", "after": _RIPENING}},
        "rules": [
            {"on": "build", "tile": "empty", "count": {"seed": 1}, "adds": {"seed": -1}, "becomes": "shoot"},
            {"on": "use", "tile": "gem", "becomes": "empty", "reward": 0.5, "once": True},
            {"on": "use", "tile": "fruit", **_WINS},
        ],
    }

    def perform(self, action: str, front: Cell, kind: str) -> None:
        if action == "build" and kind == "empty" and self.spend(seed=1):
            self.put(front, "shoot")
            self.hidden["shoot"] = front
        elif action == "use" and kind == "gem":
            self.put(front, "empty")
            self.paid += 0.5
        elif action == "use" and kind == "fruit":
            self.end(won=True)

    def react(self) -> None:
        if "shoot" in self.hidden and self.is_due(_RIPENING):
            self.put(self.hidden.pop("shoot"), "fruit")
