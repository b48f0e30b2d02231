"""One step: the agent's action, the timers, the entities' moves, and then the `tick` rules."""

from collections import deque
from math import lcm

from simulator import tiles
from simulator.entities import move_entities
from simulator.rules import Rules
from simulator.state import HEADINGS, Delay, next_to
from simulator.view import render

LONGEST_MOVE = 512


class Simulator:
    """`keys` are a world file's. `is_met` says whether a state meets the mission, which wins the episode.

    `draw` is as `simulator.chance` defines it. A deterministic world needs none.
    """

    def __init__(self, keys, is_met):
        self.keys, self.is_met, self.actions = keys, is_met, keys.get("actions") or tiles.ACTIONS
        self.rules = Rules([*keys["rules"], *tiles.RULES], keys.get("counters", {}))
        self.codes = tiles.CODES | {name: (number, 0, 0) for name, number in keys["types"].items()}
        self.traits = {
            name: tiles.with_defaults(tiles.TRAITS.get(name, {}) | keys["tiles"].get(name, {}))
            for name in self.codes
        }
        self.movers = {name for name, traits in self.traits.items() if traits.get("moves")}
        self.period = lcm(*(rule.get("period", 1) for rule in keys["rules"]))
        self.uses_heading = not set(self.actions) <= {*HEADINGS, "nothing", "done"} or any(
            rule["on"] == "tick" and rule.keys() & {"side", "beside", "slides", "stride", "pushes"}
            for rule in keys["rules"]
        )

    def key(self, state):
        """A hashable value that is equal for states with the same future, the step limit aside."""
        return (
            tuple(state.grid.values()),
            state.cell,
            self.uses_heading and state.heading,
            state.hand,
            state.counter,
            tuple(state.counters.values()),
            state.time % self.period,
            state.timers and tuple((max(due - state.time, 0), timer) for due, timer in state.timers),
            state.patrols,
            state.paid,
        )

    def observe(self, state, side):
        return render(state, side, self.codes, self.traits)

    def executed(self, number):
        """The probability that each action runs when the agent chooses action `number`."""
        noise, named = self.keys.get("action_noise", 0), self.keys.get("noise_action")
        instead = [self.actions.index(named)] if named else range(len(self.actions))
        return [
            (1 - noise) * (other == number) + noise / len(instead) * (other in instead)
            for other in range(len(self.actions))
        ]

    def step(self, before, number, draw=None):
        if self.keys.get("action_noise"):
            number = draw(self.executed(number))
        state = self.act(before, number, draw)
        return state if state.ending else self.react(state, draw)

    def act(self, before, number, draw):
        """The first half of a step: the state after the action that runs."""
        state, action, rules = before.copy(), self.actions[number], self.rules
        state.time, state.reward, state.entered = state.time + 1, self.keys.get("step_reward", 0), ()
        if action in HEADINGS:
            state.heading, action = HEADINGS.index(action), "forward"
        heading = state.way = state.heading
        front = next_to(state.cell, heading)
        if action in ("left", "right"):
            rules.trigger(state, "turn", state.cell, heading, draw)
            state.heading = (state.heading + (1 if action == "right" else -1)) % 4
        elif action == "forward":
            state.steps = 1
            rules.trigger(state, "step", state.cell, heading, draw)
            self._move(state, draw, may_bump=True)
            for side in range(4) if rules.of("near") else ():
                rules.trigger(state, "near", next_to(state.cell, side), side, draw)
        elif action == "pickup":
            self._lift(state, front, heading, draw)
        elif action == "drop":
            self._drop(state, front, heading, draw)
        else:
            rules.trigger(state, action, state.cell, heading, draw, underfoot=True)
            rules.trigger(state, action, front, heading, draw)
        self._settle(state, draw)
        return state

    def react(self, before, draw):
        """The second half of a step: timers, entities and `tick` rules. It adds to the state's reward."""
        state = before.copy()
        for due, timer in state.timers:
            if due <= state.time and not state.ending:
                self._run_timer(state, due, timer, draw)
        if self.movers and not state.ending:
            move_entities(state, self.traits, self.movers, draw)
        for rule in self.rules.of("tick"):
            if not state.ending:
                self.rules.tick(state, rule, draw)
                self._settle(state, draw)
        return state

    def _run_timer(self, state, due, timer, draw):
        if isinstance(timer, Delay):
            self.rules.apply(state, self.rules.all[timer.rule], timer.cell, timer.side)
            self._settle(state, draw)
        elif timer.cell == state.cell or state.grid[timer.cell] in self.movers:
            return
        elif state.grid[timer.cell] == timer.new:
            state.grid[timer.cell] = timer.old
        state.timers = tuple(other for other in state.timers if other != (due, timer))

    def _settle(self, state, draw):
        """Makes the moves that rules have started, and checks the mission."""
        self._move(state, draw)
        if self.is_met(state):
            state.end("won")

    def _lift(self, state, cell, heading, draw):
        if state.hand != "empty":
            return
        rule = self.rules.choose(state, "lift", cell, heading, draw)
        if (self._has(state.grid[cell], "portable") or (rule and "hand" not in rule)) and not rule.get(
            "pushes"
        ):
            state.hand, state.grid[cell] = state.grid[cell], "empty"
        self.rules.fire(state, rule, cell, heading)

    def _drop(self, state, cell, heading, draw):
        if state.hand == "empty":
            return
        rule, is_free = self.rules.choose(state, "drop", cell, heading, draw), state.grid[cell] == "empty"
        if is_free:
            state.grid[cell], state.hand = state.hand, "empty"
        self.rules.fire(state, rule, cell, heading)
        for side in range(4) if is_free else ():
            pair = {state.grid[cell], state.grid[next_to(cell, side)]}
            met = (rule for rule in self.rules.of("meet") if pair == {rule["tile"], rule["beside"]})
            self.rules.fire(state, next(met, {}), cell, side)

    def _has(self, tile, trait):
        return self.traits[tile].get(trait, False)

    def _move(self, state, draw, may_bump=False):
        for _ in range(LONGEST_MOVE):
            if state.jump:
                self._jump(state, draw)
            elif state.steps and not state.ending:
                self._step(state, draw, may_bump)
            else:
                break
            may_bump = False
        state.steps, state.way, state.jump = 0, state.heading, ()

    def _step(self, state, draw, may_bump):
        heading, target = state.way, next_to(state.cell, state.way)
        is_walkable = self._has(state.grid[target], "walkable")
        admitting = {} if is_walkable else self.rules.choose(state, "enter", target, heading, draw)
        if is_walkable or admitting:
            state.steps -= 1
            self._enter(state, target, heading, draw, admitting)
            return
        state.steps = 0
        pushed = may_bump and self.rules.trigger(state, "bump", target, heading, draw).get("pushes")
        if pushed and self._has(state.grid[target], "walkable"):
            self._enter(state, target, heading, draw)
            state.steps = 0

    def _jump(self, state, draw):
        (rule, source), state.jump, state.steps = state.jump, (), 0
        if "offset" in rule:
            cell = state.cell[0] + rule["offset"][0], state.cell[1] + rule["offset"][1]
            landings = [cell] * self._has(state.grid.get(cell, "wall"), "walkable")
        else:
            landings = [
                cell for cell, tile in state.grid.items() if tile == rule["lands_on"] and cell != source
            ]
        if landings:
            tiles.touch(state, self._arrive(state, landings[0], draw))

    def _arrive(self, state, cell, draw):
        """Puts the agent on a cell, and returns the traits of the tile there."""
        left, state.cell, state.entered = state.cell, cell, (*state.entered, cell)
        self.rules.trigger(state, "leave", left, state.way, draw)
        return self.traits[state.grid[cell]]

    def _enter(self, state, cell, heading, draw, admitting=None):
        traits = self._arrive(state, cell, draw)
        rule = admitting or self.rules.choose(state, "enter", cell, heading, draw)
        self.rules.fire(state, rule, cell, heading)
        tiles.touch(state, traits, is_safe=not rule.keys().isdisjoint(("holding", "side", "count", "below")))

    def can_win(self, start, most_states):
        """Whether some actions lead to a win in a deterministic world. None if there are too many states."""
        seen, queue = {self.key(start)}, deque([start])
        while queue and len(seen) < most_states:
            state = queue.popleft()
            for number in range(len(self.actions)):
                after = self.step(state, number)
                if after.ending == "won":
                    return True
                if not after.ending and self.key(after) not in seen:
                    seen.add(self.key(after))
                    queue.append(after)
        return None if queue else False
