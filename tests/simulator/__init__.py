"""A grid world that runs a world file's rules as the manual words them. It shares no code with fogplan.

A tile is its name, such as "rock" or "locked door". Walls are grey and all else is red.
"""

from simulator.chance import distribution, sampler
from simulator.state import HEADINGS, State
from simulator.stepping import Simulator

__all__ = ["HEADINGS", "Simulator", "State", "distribution", "sampler"]
