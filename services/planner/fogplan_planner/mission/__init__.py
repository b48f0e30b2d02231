"""The mission language."""

from fogplan_planner.mission.compiling import compile_mission

__all__ = ["compile_mission"]
