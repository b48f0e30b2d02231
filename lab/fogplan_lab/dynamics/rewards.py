"""Levels whose objective is the return."""

from typing import ClassVar

from minigrid.core.world_object import Goal, Lava

from fogplan_lab.dynamics.level import Level, Prop, types

_WORTH = {"coin": 0.03, "gem": 0.5}


class Prizes(Level):
    """`count` prizes, of which one in four is a gem. A coin is worth a detour of three steps."""

    default_count, step_reward = 8, -0.01
    description: ClassVar = {
        "objective": "return",
        "step_reward": step_reward,
        "types": types("coin", "gem"),
        "tiles": {"goal": {"reward": 1}, "coin": {"walkable": True}, "gem": {"walkable": True}},
        "rules": [
            {"on": "enter", "tile": kind, "becomes": "empty", "reward": worth}
            for kind, worth in _WORTH.items()
        ],
    }

    def lay_out(self) -> None:
        self.put_goal()
        prizes = (("coin", "yellow") if index % 4 else ("gem", "purple") for index in range(self.count))
        self.scatter((Prop(*prize, walkable=True) for prize in prizes), self.columns(), apart=False)

    def enter(self, kind: str) -> None:
        super().enter(kind)
        if kind in _WORTH:
            self.paid += _WORTH[kind]
            self.grid.set(*self.agent_pos, None)


class Crumbling(Prizes):
    """A gem lies beyond a river of lava, and the goal on this side. Each of `count` planks holds once."""

    default_count = 2
    description: ClassVar = Prizes.description | {
        "types": types("gem", "plank"),
        "tiles": {
            "goal": {"reward": 1},
            "lava": {"reward": -1},
            "gem": {"walkable": True},
            "plank": {"walkable": True},
        },
        "rules": [
            {"on": "enter", "tile": "gem", "becomes": "empty", "reward": _WORTH["gem"]},
            {"on": "leave", "tile": "plank", "becomes": "lava"},
        ],
    }

    def lay_out(self) -> None:
        x = self.width // 2
        planks = self.scatter(self.props("plank", "yellow", walkable=True), self.columns(x, x), apart=False)
        for cell in set(self.columns(x, x)) - set(planks):
            self.grid.set(*cell, Lava())
        self.scatter([Prop("gem", "purple", walkable=True)], self.columns(x + 2))
        self.scatter([Goal()], self.columns(last=x - 2))

    def walk(self, heading: int) -> None:
        left = self.agent_pos
        super().walk(heading)
        if self.agent_pos != left and self.kind_at(left) == "plank":
            self.grid.set(*left, Lava())
