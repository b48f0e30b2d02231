"""Random levels with rewards, chance, timers, entities or counters, and their true descriptions."""

from typing import Any

import gymnasium as gym

from fogplan_lab.dynamics.actions import Dig, Pedal
from fogplan_lab.dynamics.chance import Bridge, Cliff, Noise
from fogplan_lab.dynamics.counters import Battery, Buttons, Cue, Inventory, Switch
from fogplan_lab.dynamics.entities import Chaser, Patrol, Prey, Wanderer
from fogplan_lab.dynamics.level import Level
from fogplan_lab.dynamics.rewards import Crumbling, Prizes
from fogplan_lab.dynamics.timers import Delay, Gate

__all__ = ["FEATURES", "Level", "level"]

_LEVELS = (
    *(Prizes, Crumbling),
    *(Cliff, Bridge, Noise),
    *(Gate, Delay),
    *(Patrol, Chaser, Wanderer, Prey),
    *(Battery, Inventory, Buttons, Switch, Cue),
    *(Dig, Pedal),
)
FEATURES: dict[str, type[Level]] = {each.__name__.lower(): each for each in _LEVELS}


def level(feature: str = "prizes", **settings: Any) -> Level:
    """The level of one feature. `settings` are `size`, `count` and MiniGridEnv's own."""
    name = str(feature).strip().lower()
    if name not in FEATURES:
        raise ValueError(f"{feature!r} is not one of {', '.join(FEATURES)}")
    return FEATURES[name](**settings)


gym.register("Fogplan-Dynamics-v0", level)
