"""The state of an episode: as a value for callers, and as a slot of a batch for kernels."""

from fogplan_core.belief.purpose import Purpose
from fogplan_core.belief.value import (
    NEVER,
    Belief,
    BeliefMap,
    Boundary,
    Plan,
    Pose,
    Provenance,
    Subgoal,
    WatchdogState,
)

__all__ = [
    "NEVER",
    "Belief",
    "BeliefMap",
    "Boundary",
    "Plan",
    "Pose",
    "Provenance",
    "Purpose",
    "Subgoal",
    "WatchdogState",
]
