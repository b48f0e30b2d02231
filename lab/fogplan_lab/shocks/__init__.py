"""Wrappers that change a MiniGrid environment's rules under the agent."""

from fogplan_lab.shocks.abilities import Burdened, HarmlessLava, LongReach, RepeatedActions
from fogplan_lab.shocks.base import Shock
from fogplan_lab.shocks.doors import JammedDoor, RelockingDoor, SelfClosingDoor, StiffDoor
from fogplan_lab.shocks.keys import FragileKey, OtherKey, TwoKeys, UsedUpKey
from fogplan_lab.shocks.motion import (
    Displaced,
    DroppedActions,
    ExchangedTurns,
    InvisibleWall,
    LongStride,
    Slippery,
)
from fogplan_lab.shocks.objects import HeavyObject, MovingTarget

__all__ = [
    "SHOCKS",
    "Burdened",
    "Displaced",
    "DroppedActions",
    "ExchangedTurns",
    "FragileKey",
    "HarmlessLava",
    "HeavyObject",
    "InvisibleWall",
    "JammedDoor",
    "LongReach",
    "LongStride",
    "MovingTarget",
    "OtherKey",
    "RelockingDoor",
    "RepeatedActions",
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
    "relocking-door": RelockingDoor,
    "invisible-wall": InvisibleWall,
    "heavy-object": HeavyObject,
    "used-up-key": UsedUpKey,
    "moving-target": MovingTarget,
    "long-stride": LongStride,
    "exchanged-turns": ExchangedTurns,
    "slippery": Slippery,
    "dropped-actions": DroppedActions,
    "displaced": Displaced,
    "harmless-lava": HarmlessLava,
    "long-reach": LongReach,
    "burdened": Burdened,
    "repeated-actions": RepeatedActions,
}
