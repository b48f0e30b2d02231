"""A planner for MiniGrid and BabyAI that works from observations alone."""

from importlib import import_module
from typing import TYPE_CHECKING

from fogplan.agent import Agent
from fogplan.beliefs import load_belief, save_belief
from fogplan.learning import learn, learn_from
from fogplan.vector import VectorAgent, action_array
from fogplan_core.belief import Belief, Purpose, Subgoal
from fogplan_core.belief.ledger import Divergence, DivergenceKind
from fogplan_core.errors import DeadlineExceeded, FogplanError, InvalidInput, Unavailable
from fogplan_core.goal import ALL, Clause, Colour, Description, DoorState, Goal, Noun, Side, Verb
from fogplan_core.observation import Footing
from fogplan_core.planning import Abstention, Decision, ReplanCause
from fogplan_core.world.model import World
from fogplan_serving.tls import Tls

if TYPE_CHECKING:
    from fogplan.trace.recorder import Recorder
    from fogplan.trace.value import Trace
    from fogplan.wrapper import ExpertWrapper
else:
    # These are loaded on first use, since they bring in the simulator or pydantic.
    _MODULES = {"ExpertWrapper": "wrapper", "Recorder": "trace.recorder", "Trace": "trace.value"}

    def __getattr__(name: str) -> type:
        if name not in _MODULES:
            raise AttributeError(f"module 'fogplan' has no attribute {name!r}")
        return getattr(import_module(f"fogplan.{_MODULES[name]}"), name)


__all__ = [
    "ALL",
    "Abstention",
    "Agent",
    "Belief",
    "Clause",
    "Colour",
    "DeadlineExceeded",
    "Decision",
    "Description",
    "Divergence",
    "DivergenceKind",
    "DoorState",
    "ExpertWrapper",
    "FogplanError",
    "Footing",
    "Goal",
    "InvalidInput",
    "Noun",
    "Purpose",
    "Recorder",
    "ReplanCause",
    "Side",
    "Subgoal",
    "Tls",
    "Trace",
    "Unavailable",
    "VectorAgent",
    "Verb",
    "World",
    "action_array",
    "learn",
    "learn_from",
    "load_belief",
    "save_belief",
]
