"""Small MiniGrid levels, one for each feature of the hierarchical planner, and their true descriptions."""

from typing import Any

import gymnasium as gym

from fogplan_lab.survival.combat import Archer, Brute, Camp
from fogplan_lab.survival.level import PictureLevel
from fogplan_lab.survival.resources import Ford, Orchard, Thirst, Vein, Workshop

_LEVELS = Workshop, Ford, Thirst, Vein, Orchard, Brute, Archer, Camp
FEATURES: dict[str, type[PictureLevel]] = {each.__name__.lower(): each for each in _LEVELS}


def level(feature: str = "workshop", **settings: Any) -> PictureLevel:
    """The level of one feature. `settings` are MiniGridEnv's own."""
    name = str(feature).strip().lower()
    if name not in FEATURES:
        raise ValueError(f"{feature!r} is not one of {', '.join(FEATURES)}")
    return FEATURES[name](**settings)


gym.register("Fogplan-Survival-v0", level)
