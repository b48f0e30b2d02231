"""Describes worlds, views and memories in words, for language models. `fogplan collect --jsonl` uses it."""

from typing import Any

from fogplan.functions import ObserveFunction
from fogplan.observations import read_observation
from fogplan.observing import Observer
from fogplan.options import Task, WorldSource
from fogplan.text.memory import memory_lines
from fogplan.text.view import view_lines
from fogplan_core.belief import Belief
from fogplan_core.options import Options
from fogplan_core.world.actions import HEADING_NAMES
from fogplan_core.world.model import USUAL_WORLD, World

_SPOKEN = {
    "left": "turn left",
    "right": "turn right",
    "forward": "go forward",
    "pickup": "pick up",
    "nothing": "wait",
    **{heading: f"go {heading}" for heading in HEADING_NAMES},
}


def action_names(world: WorldSource = USUAL_WORLD) -> tuple[str, ...]:
    """Each action's name in words, indexed by the environment's action number."""
    return tuple(_SPOKEN.get(name, name) for name in World.named(world).parts.actions)


def instructions(world: WorldSource = USUAL_WORLD) -> str:
    """A system prompt, with what the world's description adds to its preset."""
    world = World.named(world)
    names = ", ".join(dict.fromkeys(action_names(world)))
    rows = "; ".join(map(str, (*world.declared.tiles, *world.declared.rules)))
    return (
        "You act in a grid world, and see only the cells in front of you; any that is not described is "
        "unseen. Each turn, say what you are doing, "
        f"then end with a line 'Action: NAME', where NAME is one of: {names}. "
        "Pick up, drop and toggle act on the cell one step ahead; toggle opens doors and boxes."
    ) + (rows and f" In this world, {rows}.")


ACTION_NAMES, INSTRUCTIONS = action_names(), instructions()


def describe_view(
    obs: Any,
    with_mission: bool = False,
    world: WorldSource = USUAL_WORLD,
    observe: ObserveFunction | str | None = None,
) -> str:
    """The agent's own view as sentences: its heading, hand and counters, and every cell in sight."""
    task = Task(Options(world=World.named(world).with_registered_names()), None)
    seen = read_observation(Observer(observe).convert(obs, task), None if with_mission else "", True)
    return "\n".join([f"Mission: {seen.mission}"] * with_mission + [*view_lines(seen, task.options.world)])


def describe_memory(belief: Belief | None) -> str:
    """What the belief holds beyond the current view, as sentences. Those on the goal and the plan come first.

    It is empty for None, which is an agent's belief before an episode's first step.
    """
    return "\n".join(line for lines in memory_lines(belief) for line in lines) if belief else ""
