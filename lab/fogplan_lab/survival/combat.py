"""Levels with hostile entities."""

from typing import Any, ClassVar

from fogplan_lab.dynamics.level import distance, next_to
from fogplan_lab.mechanics.course import Cell
from fogplan_lab.survival.level import PictureLevel

_HEALTH, _DAMAGE, _RELOAD, _RANGE, _BRUTE_HEALTH, _RESTED = 4, 2, 3, 5, 2, 12
_DIES = {"on": "tick", "below": {"health": 1}, "ends": "lost", "reward": -1}
_HEALTHY = {"health": {"start": _HEALTH, "max": _HEALTH}}
_BRUTE = {"moves": "chase", "speed": 0.5, "damage": _DAMAGE, "reload": _RELOAD}


def _headings_towards(cell: Cell, other: Cell) -> list[int]:
    """Those of the steps that bring a cell nearer to another, the longer axis first."""
    dx, dy = other[0] - cell[0], other[1] - cell[1]
    across, down = [0 if dx > 0 else 2] * bool(dx), [1 if dy > 0 else 3] * bool(dy)
    return across + down if abs(dx) > abs(dy) else down + across


class _Dangerous(PictureLevel):
    enemy: ClassVar[str]

    def lay_out(self) -> None:
        super().lay_out()
        self.hidden |= {"enemy": self.find(self.enemy), "reload": 0}

    def hurt(self) -> None:
        self.counters["health"] -= _DAMAGE
        if not self.counters["health"]:
            self.end(won=False)


class _Chased(_Dangerous):
    """A brute steps nearer half of the time, and strikes from the next cell at most every fourth step."""

    enemy = "brute"

    def react(self) -> None:
        if (cell := self.hidden["enemy"]) is None:
            return
        is_adjacent, is_ready = distance(cell, self.agent_pos) == 1, not self.hidden["reload"]
        self.hidden["reload"] = _RELOAD if is_adjacent and is_ready else max(self.hidden["reload"] - 1, 0)
        if is_adjacent and is_ready:
            self.hurt()
        elif not is_adjacent and self.dice.random() < 0.5:
            steps = (next_to(cell, heading) for heading in _headings_towards(cell, self.agent_pos))
            self.hidden["enemy"] = next((step for step in steps if self.kind_at(step) == "empty"), cell)
            self.put(cell, "empty")
            self.put(self.hidden["enemy"], "brute")


class Brute(_Chased):
    """A brute that takes two blows is in the way to the goal, or behind the agent."""

    pictures = ("@@...Z.G", "Z..@@....G", "@....Z.G @.....##")
    own_actions = ("use",)
    description: ClassVar = {
        "counters": _HEALTHY,
        "tiles": {"goal": {"reward": 1}, "brute": _BRUTE | {"health": _BRUTE_HEALTH}},
        "rules": [{"on": "use", "tile": "brute", "becomes": "empty"}, _DIES],
    }

    def perform(self, action: str, front: Cell, kind: str) -> None:
        if kind == "brute":
            self.hidden["blows"] = self.hidden.get("blows", 0) + 1
            if self.hidden["blows"] == _BRUTE_HEALTH:
                self.put(front, "empty")
                self.hidden["enemy"] = None


class Camp(_Chased):
    """Twelve steps of sleep win, unless a blow wakes the agent. The brute cannot be hurt, only walled off."""

    pictures = ("@@...Z", "Z...@. ####@#")
    own_actions = ("use", "build", "sleep")
    description: ClassVar[dict[str, Any]] = {
        "counters": _HEALTHY | {"stone": {"start": 1, "max": 1}, "rest": {"max": _RESTED}},
        "tiles": {"brute": _BRUTE},
        "rules": [
            {"on": "build", "tile": "empty", "count": {"stone": 1}, "adds": {"stone": -1}, "becomes": "rock"},
            {"on": "use", "tile": "rock", "becomes": "empty", "adds": {"stone": 1}},
            {
                "on": "sleep",
                "adds": {"rest": 1},
                "repeats_until": {"rest": _RESTED},
                "reward": 1,
                "once": True,
            },
            {"on": "tick", "count": {"rest": _RESTED}, "ends": "won"},
            _DIES,
        ],
    }

    def act(self, action: int) -> None:
        if self.hidden.get("is_asleep") or self.action_names[action] == "sleep":
            self.hidden["is_asleep"] = True
            self.counters["rest"] += 1
            if self.counters["rest"] == _RESTED:
                self.end(won=True)
        else:
            super().act(action)

    def perform(self, action: str, front: Cell, kind: str) -> None:
        if action == "build" and kind == "empty" and self.spend(stone=1):
            self.put(front, "rock")
        elif action == "use" and kind == "rock":
            self.put(front, "empty")
            self.counters["stone"] += 1

    def hurt(self) -> None:
        super().hurt()
        self.hidden["is_asleep"] = False


class Archer(_Dangerous):
    """The way to the goal crosses the lane of an archer, who shoots half of the times that it is ready."""

    enemy = "archer"
    pictures = ("@@.#### ##....A ##.#### ##G####", "@#G### @#.### .....A")
    description: ClassVar = {
        "counters": {"health": {"start": _DAMAGE, "max": _DAMAGE}},
        "tiles": {
            "goal": {"reward": 1},
            "archer": {"moves": "flee", "shoots": "dart", "range": _RANGE, "reload": _RELOAD},
            "dart": {"moves": "straight", "damage": _DAMAGE},
        },
        "rules": [_DIES],
    }

    def react(self) -> None:
        archer, is_ready = self.hidden["enemy"], not self.hidden["reload"]
        self.hidden["reload"] = max(self.hidden["reload"] - 1, 0)
        if dart := self.hidden.pop("dart", None):
            self.put(dart[0], "empty")
            self._fly(*dart)
        elif is_ready and distance(archer, self.agent_pos) <= _RANGE and self.dice.random() < 0.5:
            self.hidden["reload"] = _RELOAD
            self._fly(archer, _headings_towards(archer, self.agent_pos)[0])

    def _fly(self, cell: Cell, heading: int) -> None:
        cell = next_to(cell, heading)
        if cell == self.agent_pos:
            self.hurt()
        elif self.kind_at(cell) == "empty":
            self.put(cell, "dart")
            self.hidden["dart"] = cell, heading
