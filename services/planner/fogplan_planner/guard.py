"""The last check on every action. It reads the current view and nothing else."""

from fogplan_core.actions import FORWARD
from fogplan_core.observation import View
from fogplan_core.tiles import WALKABLE, tile_name


def refusal(view: View, action: int) -> str | None:
    """Why the action must not be taken, or None if it may."""
    if action == FORWARD:
        front = view.tiles.item(view.column, view.row - 1)
        if not WALKABLE >> (front >> 3) & 1:
            return f"a step into {tile_name(front)}"
    return None
