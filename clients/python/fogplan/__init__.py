"""A planner for MiniGrid and BabyAI that works from observations alone."""

from fogplan.agent import Agent
from fogplan.beliefs import load_belief, save_belief
from fogplan.vector import VectorAgent, action_array
from fogplan.wrapper import ExpertWrapper
from fogplan_core.belief import Belief, Purpose, Subgoal
from fogplan_core.errors import DeadlineExceeded, FogplanError, InvalidInput, Unavailable
from fogplan_core.goal import Clause, Colour, Description, DoorState, Goal, Noun, Side, Verb
from fogplan_core.ledger import Divergence, DivergenceKind
from fogplan_core.observation import Footing
from fogplan_core.planning import Abstention, Decision, ReplanCause
from fogplan_serving.tls import Tls

__all__ = [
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
    "ReplanCause",
    "Side",
    "Subgoal",
    "Tls",
    "Unavailable",
    "VectorAgent",
    "Verb",
    "action_array",
    "load_belief",
    "save_belief",
]
