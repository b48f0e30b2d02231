"""A grid world that runs a world file's rules as the manual words them. It shares no code with fogplan.

A tile is its name, such as "rock" or "locked door". Walls are grey and all else is red.
"""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

HEADINGS = ("east", "south", "west", "north")
VECTORS = ((1, 0), (0, 1), (-1, 0), (0, -1))
MINIGRID_ACTIONS = ("left", "right", "forward", "pickup", "drop", "toggle", "done")
MINIGRID_CODES = {
    "empty": (1, 0, 0),
    "wall": (2, 5, 0),
    "open door": (4, 0, 0),
    "closed door": (4, 0, 1),
    "locked door": (4, 0, 2),
    "key": (5, 0, 0),
    "goal": (8, 0, 0),
    "lava": (9, 0, 0),
}
MINIGRID_TRAITS = {
    "empty": {"walkable": True},
    "wall": {"opaque": True},
    "open door": {"walkable": True},
    "closed door": {"opaque": True},
    "locked door": {"opaque": True},
    "key": {"portable": True},
    "goal": {"walkable": True},
    "lava": {"walkable": True, "deadly": True},
}
MINIGRID_RULES = (
    {"on": "toggle", "tile": "open door", "becomes": "closed door"},
    {"on": "toggle", "tile": "closed door", "becomes": "open door"},
    {"on": "toggle", "tile": "locked door", "holding": "key", "becomes": "open door"},
)
LONGEST_MOVE = 512


@dataclass
class State:
    grid: dict
    cell: tuple
    heading: int
    hand: str = "empty"
    counter: int = 0
    ending: str = ""  # "won", "lost", or "over" on a goal square that the mission does not ask for
    entered: tuple = ()  # the cells that the last action took the agent through
    steps: int = 0  # that the agent has still to make in this action,
    way: int = 0  # and their heading
    jump: tuple = ()  # a rule whose jump is due, and its cell

    def key(self):
        return tuple(self.grid.values()), self.cell, self.heading, self.hand, self.counter


def next_to(cell, heading):
    return cell[0] + VECTORS[heading][0], cell[1] + VECTORS[heading][1]


class Simulator:
    """`keys` are a world file's. `is_met` says whether a state meets the mission, which wins the episode."""

    def __init__(self, keys, is_met):
        self.rules = [*keys["rules"], *MINIGRID_RULES]
        self.traits = MINIGRID_TRAITS | keys["tiles"]
        self.codes = MINIGRID_CODES | {name: (number, 0, 0) for name, number in keys["types"].items()}
        self.actions, self.is_met = keys.get("actions") or MINIGRID_ACTIONS, is_met

    def step(self, before, number):
        state, action = replace(before, grid=dict(before.grid), entered=()), self.actions[number]
        if action in HEADINGS:
            state.heading, action = HEADINGS.index(action), "forward"
        heading = state.way = state.heading
        front = next_to(state.cell, heading)
        if action in ("left", "right"):
            self._trigger(state, "turn", state.cell, heading)
            state.heading = (state.heading + (1 if action == "right" else -1)) % 4
        elif action == "forward":
            state.steps = 1
            self._trigger(state, "step", state.cell, heading)
            self._move(state, may_bump=True)
            for side in range(4):
                self._trigger(state, "near", next_to(state.cell, side), side)
        elif action == "toggle":
            self._trigger(state, "toggle", front, heading)
        elif action == "pickup" and state.hand == "empty":
            rule, is_portable = (
                self._rule(state, "lift", front, heading),
                self._has(state.grid[front], "portable"),
            )
            if (is_portable or (rule and "hand" not in rule)) and not rule.get("pushes"):
                state.hand, state.grid[front] = state.grid[front], "empty"
            self._fire(state, rule, front, heading)
        elif action == "drop" and state.hand != "empty":
            self._drop(state, front, heading)
        self._move(state)
        if state.ending != "lost" and self.is_met(state):
            state.ending = "won"
        return state

    def _drop(self, state, cell, heading):
        rule, is_free = self._rule(state, "drop", cell, heading), state.grid[cell] == "empty"
        if is_free:
            state.grid[cell], state.hand = state.hand, "empty"
        self._fire(state, rule, cell, heading)
        if is_free:
            for side in range(4):
                self._meet(state, cell, side)

    def _has(self, tile, trait):
        return self.traits[tile].get(trait, False)

    def _rule(self, state, event, cell, side):
        """The first rule for the event whose conditions hold, or an empty one."""
        facts = {
            "on": event,
            "tile": state.grid[cell],
            "holding": state.hand.replace("empty", "nothing"),
            "side": HEADINGS[side],
            "beside": state.grid.get(next_to(cell, side)),
        }
        for rule in self.rules:
            asked = ({"beside": "empty"} if rule.get("pushes") else {}) | rule
            if state.counter >= rule.get("count", 0) and all(asked.get(k, v) == v for k, v in facts.items()):
                return rule
        return {}

    def _trigger(self, state, event, cell, side):
        rule = self._rule(state, event, cell, side)
        self._fire(state, rule, cell, side)
        return rule

    def _fire(self, state, rule, cell, side):
        grid, beyond = state.grid, next_to(cell, side)
        state.counter = min(max(state.counter + rule.get("adds", 0), 0), 255)
        if rule.get("pushes"):
            grid[beyond], grid[cell] = grid[cell], "empty"
        if "becomes" in rule:
            grid[cell] = rule["becomes"]
        if "beside_becomes" in rule:
            grid[beyond] = rule["beside_becomes"]
        if "hand" in rule:
            state.hand = rule["hand"].replace("nothing", "empty")
        for other, tile in grid.items():
            if tile == rule.get("every") and other != state.cell:
                grid[other] = rule["turns_into"]
        state.steps = max(state.steps, rule.get("stride", 0), bool(rule.keys() & {"slides", "carries"}))
        if "carries" in rule:
            state.way = HEADINGS.index(rule["carries"])
        if rule.get("mirrors"):
            state.heading = (state.heading + 2) % 4
        if rule.keys() & {"lands_on", "offset"}:
            state.jump = rule, cell
        state.ending = state.ending if state.ending == "lost" else rule.get("ends", state.ending)

    def _meet(self, state, cell, side):
        pair = {state.grid[cell], state.grid[next_to(cell, side)]}
        for rule in self.rules:
            if rule["on"] == "meet" and pair == {rule["tile"], rule["beside"]}:
                return self._fire(state, rule, cell, side)
        return None

    def _move(self, state, may_bump=False):
        for _ in range(LONGEST_MOVE):
            if state.jump:
                self._jump(state)
            elif state.steps and not state.ending:
                self._step(state, may_bump)
            else:
                break
            may_bump = False
        state.steps, state.way, state.jump = 0, state.heading, ()

    def _step(self, state, may_bump):
        heading, target = state.way, next_to(state.cell, state.way)
        if self._has(state.grid[target], "walkable") or self._rule(state, "enter", target, heading):
            state.steps -= 1
            self._enter(state, target, heading)
            return
        state.steps = 0
        pushed = may_bump and self._trigger(state, "bump", target, heading).get("pushes")
        if pushed and self._has(state.grid[target], "walkable"):
            self._enter(state, target, heading)
            state.steps = 0

    def _jump(self, state):
        (rule, source), state.jump, state.steps = state.jump, (), 0
        if "offset" in rule:
            cell = state.cell[0] + rule["offset"][0], state.cell[1] + rule["offset"][1]
            landings = [cell] * self._has(state.grid.get(cell, "wall"), "walkable")
        else:
            landings = [
                cell for cell, tile in state.grid.items() if tile == rule["lands_on"] and cell != source
            ]
        if landings and self._has(self._arrive(state, landings[0]), "deadly"):
            state.ending = "lost"

    def _arrive(self, state, cell):
        left, state.cell, state.entered = state.cell, cell, (*state.entered, cell)
        self._trigger(state, "leave", left, state.way)
        if state.grid[cell] == "goal":
            state.ending = state.ending or "over"
        return state.grid[cell]

    def _enter(self, state, cell, heading):
        tile = self._arrive(state, cell)
        rule = self._trigger(state, "enter", cell, heading)
        if self._has(tile, "deadly") and not rule.keys() & {"holding", "side", "count"}:
            state.ending = "lost"

    def can_win(self, start, most_states):
        """Whether some actions lead to a win, by breadth-first search. None if there are too many states."""
        seen, queue = {start.key()}, deque([start])
        while queue and len(seen) < most_states:
            state = queue.popleft()
            for number in range(len(self.actions)):
                after = self.step(state, number)
                if after.ending == "won":
                    return True
                if not after.ending and after.key() not in seen:
                    seen.add(after.key())
                    queue.append(after)
        return None if queue else False

    def observe(self, state, side):
        """The image and the cells that it shows. A `side` of None is FullyObsWrapper's view.

        As in MiniGrid, an agent that stands on an opaque tile sees nothing but its hand.
        """
        if side is None:
            width, height = (last + 1 for last in max(state.grid))
            image = np.array([self.codes[tile] for tile in state.grid.values()], np.uint8)
            image = image.reshape(width, height, 3)
            image[state.cell] = 10, 0, state.heading
            return image, set(state.grid)
        (x, y), (dx, dy), middle = state.cell, VECTORS[state.heading], side // 2
        image, shown, lit = np.zeros((side, side, 3), np.uint8), set(), {middle}
        for ahead in range(side):
            cells = [
                (x + ahead * dx - (i - middle) * dy, y + ahead * dy + (i - middle) * dx) for i in range(side)
            ]
            tiles = [state.grid.get(cell, "wall") for cell in cells]
            clear = {i for i in range(side) if not self._has(tiles[i], "opaque")}
            # Each lit, clear cell lights its two side neighbours and the three cells ahead of it.
            for _ in range(side):
                onward = {i + way for i in lit & clear for way in (-1, 0, 1) if 0 <= i + way < side}
                lit |= onward
            for i in lit:
                image[i, side - 1 - ahead] = self.codes[state.hand if cells[i] == state.cell else tiles[i]]
                shown.add(cells[i])
            lit = onward
        return image, shown
