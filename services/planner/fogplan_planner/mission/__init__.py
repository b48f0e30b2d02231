"""The mission language."""

from fogplan_planner.mission.grammar import compile_mission

__all__ = ["compile_mission"]
