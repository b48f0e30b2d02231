"""Which rule an event triggers, and what its effects do to a state."""

from collections import defaultdict

from simulator.chance import happens
from simulator.state import HEADINGS, Delay, Undo, next_to

VEERS = {"right": 1, "back": 2, "left": 3}
UNNAMED_MAX, NAMED_MAX = 255, 30000


class Rules:
    """A rule is a dict of a world file's keys, with its `number`. The empty dict is no rule."""

    def __init__(self, rules, counters):
        self.all = [rule | {"number": number} for number, rule in enumerate(rules)]
        self.most = {name: counter.get("max", NAMED_MAX) for name, counter in counters.items()}
        self.by_event = defaultdict(list)
        for rule in self.all:
            self.by_event[rule["on"], rule.get("underfoot", False)].append(rule)

    def of(self, event, underfoot=False):
        return self.by_event[event, underfoot]

    def choose(self, state, event, cell, side, draw, underfoot=False):
        """The first rule whose conditions hold. Those with a chance share one draw."""
        gambles, certain = [], {}
        for rule in self.of(event, underfoot):
            if _holds(rule, state, cell, side):
                if "chance" not in rule:
                    certain = rule
                    break
                gambles.append(rule)
        if not gambles:
            return certain
        chances = [rule["chance"] for rule in gambles]
        return [*gambles, certain][draw([*chances, max(1 - sum(chances), 0)])]

    def trigger(self, state, event, cell, side, draw, underfoot=False):
        rule = self.choose(state, event, cell, side, draw, underfoot)
        self.fire(state, rule, cell, side)
        return rule

    def tick(self, state, rule, draw):
        """Fires one `tick` rule, if it is due."""
        is_due = state.time % rule.get("period", 1) == 0 and _holds(rule, state, state.cell, state.heading)
        if is_due and happens(draw, rule.get("chance", 1)):
            self.fire(state, rule, state.cell, state.heading)

    def fire(self, state, rule, cell, side):
        """Runs a rule's effects, or starts its delay."""
        if "after" in rule:
            running = (timer[:2] for _, timer in state.timers if isinstance(timer, Delay))
            if (rule["number"], cell) not in running:
                state.timers += ((state.time + rule["after"], Delay(rule["number"], cell, side)),)
        elif rule:
            self.apply(state, rule, cell, side)

    def apply(self, state, rule, cell, side):
        self._count(state, rule)
        before = state.grid.copy() if "lasts" in rule else {}
        _set_tiles(state, rule, cell, side)
        for other, old in before.items():
            if state.grid[other] != old:
                state.timers += ((state.time + rule["lasts"], Undo(other, old, state.grid[other])),)
        _start_moving(state, rule, cell)
        if rule["number"] not in state.paid:
            state.reward += rule.get("reward", 0)
        if rule.get("once"):
            state.paid |= {rule["number"]}
        if "ends" in rule:
            state.end(rule["ends"])

    def _count(self, state, rule):
        adds = rule.get("adds", {})
        if isinstance(adds, int):
            state.counter, adds = min(max(state.counter + adds, 0), UNNAMED_MAX), {}
        state.counters.update(rule.get("sets", {}))
        for name, amount in adds.items():
            state.counters[name] = min(max(state.counters[name] + amount, 0), self.most[name])


def _holds(rule, state, cell, side):
    if "tile" in rule and rule["tile"] != state.grid[cell]:
        return False
    beside = rule.get("beside", "empty" if rule.get("pushes") else None)
    return (
        (beside is None or beside == state.grid.get(next_to(cell, side)))
        and ("holding" not in rule or rule["holding"].replace("nothing", "empty") == state.hand)
        and ("side" not in rule or rule["side"] == HEADINGS[side])
        and ("count" not in rule or all(has >= bound for has, bound in _amounts(state, rule["count"])))
        and ("below" not in rule or all(has < bound for has, bound in _amounts(state, rule["below"])))
    )


def _amounts(state, bounds):
    if isinstance(bounds, int):
        return [(state.counter, bounds)]
    return [(state.counters[name], bound) for name, bound in bounds.items()]


def _set_tiles(state, rule, cell, side):
    grid, beyond = state.grid, next_to(cell, side)
    if rule.get("pushes"):
        grid[beyond], grid[cell] = grid[cell], "empty"
    if "becomes" in rule:
        grid[cell] = rule["becomes"]
    if "beside_becomes" in rule:
        grid[beyond] = rule["beside_becomes"]
    if "hand" in rule:
        state.hand = rule["hand"].replace("nothing", "empty")
    if "every" in rule:
        for other, tile in grid.items():
            if tile == rule["every"] and other != state.cell:
                grid[other] = rule["turns_into"]


def _start_moving(state, rule, cell):
    state.steps = max(state.steps, rule.get("stride", 0), "slides" in rule or "carries" in rule)
    if "carries" in rule:
        state.way = HEADINGS.index(rule["carries"])
    if "veers" in rule:
        state.way = (state.way + VEERS[rule["veers"]]) % 4
    if rule.get("mirrors"):
        state.heading = (state.heading + 2) % 4
    if "lands_on" in rule or "offset" in rule:
        state.jump = rule, cell
