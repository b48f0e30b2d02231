"""Wrappers that change a MiniGrid environment's rules under the agent."""

from fogplan_lab.shocks.base import Shock
from fogplan_lab.shocks.doors import JammedDoor, SelfClosingDoor, StiffDoor
from fogplan_lab.shocks.keys import FragileKey, OtherKey, TwoKeys, UsedUpKey
from fogplan_lab.shocks.motion import Displaced, DroppedActions, InvisibleWall, LongStride, Slippery
from fogplan_lab.shocks.objects import HeavyObject, MovingTarget

__all__ = [
    "SHOCKS",
    "Displaced",
    "DroppedActions",
    "FragileKey",
    "HeavyObject",
    "InvisibleWall",
    "JammedDoor",
    "LongStride",
    "MovingTarget",
    "OtherKey",
    "SelfClosingDoor",
    "Shock",
    "Slippery",
    "StiffDoor",
    "TwoKeys",
    "UsedUpKey",
]

SHOCKS: dict[str, type[Shock]] = {
    "fragile-key": FragileKey,
    "jammed-door": JammedDoor,
    "other-key": OtherKey,
    "two-keys": TwoKeys,
    "stiff-door": StiffDoor,
    "self-closing-door": SelfClosingDoor,
    "invisible-wall": InvisibleWall,
    "heavy-object": HeavyObject,
    "used-up-key": UsedUpKey,
    "moving-target": MovingTarget,
    "long-stride": LongStride,
    "slippery": Slippery,
    "dropped-actions": DroppedActions,
    "displaced": Displaced,
}
