"""MiniGrid's actions, tiles and rules, and the traits that a world file gives to tiles."""

ACTIONS = ("left", "right", "forward", "pickup", "drop", "toggle", "done")
CODES = {
    "empty": (1, 0, 0),
    "wall": (2, 5, 0),
    "open door": (4, 0, 0),
    "closed door": (4, 0, 1),
    "locked door": (4, 0, 2),
    "key": (5, 0, 0),
    "goal": (8, 0, 0),
    "lava": (9, 0, 0),
}
TRAITS = {
    "empty": {"walkable": True},
    "open door": {"walkable": True},
    "key": {"portable": True},
    "goal": {"ends": True},
    "lava": {"deadly": True},
}
RULES = (
    {"on": "toggle", "tile": "open door", "becomes": "closed door"},
    {"on": "toggle", "tile": "closed door", "becomes": "open door"},
    {"on": "toggle", "tile": "locked door", "holding": "key", "becomes": "open door"},
)


def with_defaults(traits):
    """A tile's traits, with `walkable` and `opaque` as the others imply them."""
    walkable = traits.get("walkable", any(traits.get(key) for key in ("deadly", "ends", "cost", "reward")))
    opaque = not (walkable or traits.get("portable") or traits.get("moves"))
    return {"walkable": walkable, "opaque": opaque} | traits


def touch(state, traits, is_safe=False):
    """Applies a tile's reward and ending, when the agent enters it or it moves onto the agent."""
    state.reward += traits.get("reward", 0)
    if traits.get("deadly") and not is_safe:
        state.end("lost")
    elif traits.get("ends"):
        state.end(state.ending or "over")
