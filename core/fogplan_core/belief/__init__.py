"""The state of an episode: an immutable value for callers, and records for kernels."""

from fogplan_core.belief.parts import (
    NEVER,
    BeliefMap,
    Boundary,
    Plan,
    Pose,
    Provenance,
    Subgoal,
    WatchdogState,
)
from fogplan_core.belief.value import Belief
from fogplan_core.goal.purpose import Purpose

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
