"""Levels with `count` entities that move after each of the agent's actions."""

from typing import ClassVar

from fogplan_lab.dynamics.level import Level, distance, next_to, types
from fogplan_lab.mechanics.course import Cell


class Wanderer(Level):
    """Deadly bats step to a random free neighbour."""

    kind, speed, default_count = "bat", 1.0, 3
    description: ClassVar = {"types": types(kind), "tiles": {kind: {"moves": "random", "deadly": True}}}

    def lay_out(self) -> None:
        self.put_goal()
        cells = self.scatter(self.props(self.kind, "red", walkable=True), self.columns(4), apart=False)
        self.headings = {cell: self.dice.randrange(4) for cell in cells}  # of each entity, by its cell

    def choose(self, cell: Cell, free: list[int]) -> int:
        """The heading that an entity takes. It steps if that is one of the `free` ones."""
        return self.dice.choice(free or [0])

    def enter(self, kind: str) -> None:
        super().enter(kind)
        if kind == self.kind:
            self.meet()

    def meet(self) -> None:
        """The agent and an entity are on one cell."""
        self.end(won=False)

    def react(self) -> None:
        for cell in sorted(self.headings):
            if self.won is not None or self.dice.random() >= self.speed:
                continue
            free = [heading for heading in range(4) if self.kind_at(next_to(cell, heading)) == "empty"]
            heading = self.headings[cell] = self.choose(cell, free)
            if heading in free:
                target = next_to(cell, heading)
                self.headings[target] = self.headings.pop(cell)
                self.grid.set(*target, self.grid.get(*cell))
                self.grid.set(*cell, None)
                if target == self.agent_pos:
                    self.meet()


class Patrol(Wanderer):
    """Deadly guards go straight on, and turn back when blocked."""

    kind = "guard"
    description: ClassVar = {"types": types(kind), "tiles": {kind: {"moves": "patrol", "deadly": True}}}

    def choose(self, cell: Cell, free: list[int]) -> int:
        return self.headings[cell] if self.headings[cell] in free else (self.headings[cell] + 2) % 4


class Chaser(Wanderer):
    """A deadly hound steps towards the agent on three steps in ten."""

    kind, speed, default_count = "hound", 0.3, 1
    approach = 1  # by how much a step shortens the distance to the agent
    description: ClassVar = {
        "types": types(kind),
        "tiles": {kind: {"moves": "chase", "speed": speed, "deadly": True}},
    }

    def choose(self, cell: Cell, free: list[int]) -> int:
        wanted = distance(cell, self.agent_pos) - self.approach
        ways = [heading for heading in free if distance(next_to(cell, heading), self.agent_pos) == wanted]
        return self.dice.choice(ways or [-1])


class Prey(Chaser):
    """Hares step away from the agent on half of the steps. Catching one pays 0.5."""

    kind, speed, default_count, approach = "hare", 0.5, 2, -1
    step_reward, worth = -0.01, 0.5
    description: ClassVar = {
        "objective": "return",
        "step_reward": step_reward,
        "types": types(kind),
        "tiles": {"goal": {"reward": 1}, kind: {"moves": "flee", "speed": speed, "walkable": True}},
        "rules": [{"on": "enter", "tile": kind, "becomes": "empty", "reward": worth}],
    }

    def meet(self) -> None:
        self.paid += self.worth
        self.grid.set(*self.agent_pos, None)
        del self.headings[self.agent_pos]
