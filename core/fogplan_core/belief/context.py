"""The part of a belief that few steps change."""

from typing import NamedTuple

from fogplan_core.belief.ledger import Ledger
from fogplan_core.belief.parts import BeliefMap
from fogplan_core.goal.algebra import Goal
from fogplan_core.goal.compiling import forbidden_by
from fogplan_core.world.compiling import CompiledWorld, WorldAdditions, compile_world
from fogplan_core.world.model import USUAL_WORLD, World
from fogplan_core.world.tiles import Tile


class Context(NamedTuple):
    """The fields of a `Belief` that few steps change. Kernels read them in compiled form, as a `Setting`."""

    mission: str = ""
    goal: Goal = Goal()
    ledger: Ledger = Ledger()  # without its blind run
    shelved: BeliefMap | None = None
    palette: tuple[Tile, ...] = ()
    world: World = USUAL_WORLD
    has_remark: bool = False


def compiled_world_in(context: Context, experiment: bool = False) -> CompiledWorld:
    """The context's world, compiled with its palette, its learned rules and its goal's prohibitions."""
    ledger, forbidden = context.ledger, forbidden_by(context.goal) if context.goal.never else ()
    additions = WorldAdditions(context.palette, ledger.rules, ledger.model.actions, forbidden, experiment)
    return compile_world(context.world, additions)
