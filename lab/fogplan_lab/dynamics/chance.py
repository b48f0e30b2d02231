"""Levels in which an action may not do what was meant."""

from typing import ClassVar

from minigrid.core.world_object import Goal, Lava

from fogplan_lab.dynamics.level import Level

_SLIP, _NOISE = 0.1, 0.2


class Cliff(Level):
    """A step slips to each side one time in ten. `count` rows of lava lie between the start and the goal."""

    description: ClassVar = {
        "rules": [{"on": "step", "chance": _SLIP, "veers": way} for way in ("left", "right")]
    }

    def lay_out(self) -> None:
        if self.count > self.height - 4:
            raise ValueError("count is at most size - 4")
        bottom, east = self.height - 2, self.width - 2 - self.dice.randrange(2)
        self.agent_pos = self.dice.randint(1, 2), bottom
        self.put_obj(Goal(), east, bottom)
        for row in range(self.count):
            self.grid.horz_wall(self.agent_pos[0] + 1, bottom - row, east - self.agent_pos[0] - 1, Lava)

    def walk(self, heading: int) -> None:
        super().walk(heading + self.dice.choices((-1, 1, 0), (_SLIP, _SLIP, 1 - 2 * _SLIP))[0])


class Bridge(Cliff):
    """Steps slip as on the cliff. A bridge `count` cells wide crosses lava, and a longer way goes round."""

    def lay_out(self) -> None:
        if self.count > self.height - 7:
            raise ValueError("count is at most size - 7")
        top = self.dice.randint(1, min(2, self.height - 6 - self.count))
        for y in (top, top + self.count + 1):
            self.grid.horz_wall(3, y, self.width - 6, Lava)
        self.agent_pos = 1, top + 1
        self.put_obj(Goal(), self.width - 2, top + 1)


class Noise(Level):
    """One action in five is replaced by a random one, among `count` cells of lava."""

    default_count = 5
    description: ClassVar = {"action_noise": _NOISE}

    def lay_out(self) -> None:
        self.put_goal()
        self.scatter((Lava() for _ in range(self.count)), self.columns(3))

    def act(self, action: int) -> None:
        super().act(self.dice.randrange(len(self.actions)) if self.dice.random() < _NOISE else action)
