"""The monitor's evidence: transitions that failed, and the rules it has learned."""

from enum import IntEnum
from typing import NamedTuple

from fogplan_core.tiles import COLOUR_NAMES, tile_name


class Trial(NamedTuple):
    """The record of one action on the cell (x, y). It exists once the action has failed there."""

    x: int
    y: int
    action: int
    hand: int  # the key tried, for a toggle of a locked door; else NOTHING
    failures: int  # since it last worked
    successes: int


class RuleKind(IntEnum):
    KEY_OPENS = 1  # a key of colour `value` opens locks of colour `subject`
    KEY_USED_UP = 2  # unlocking takes the key
    TOGGLES = 3  # a door opens on toggle number `value`
    STRIDE = 4  # a step forward covers `value` cells, or as many as are free
    BALLS_MOVE = 5  # balls move by themselves; `value` counts the frames since one did
    TURNS_EXCHANGED = 6  # on the tile `subject`, left turns right and right turns left


MAX_STRIDE = 4
MAX_TRIES = 10


class Rule(NamedTuple):
    """One correction to MiniGrid's usual rules. Fields that its kind does not name are 0."""

    kind: RuleKind
    subject: int = 0
    value: int = 0

    def __str__(self) -> str:
        match self.kind:
            case RuleKind.KEY_OPENS:
                return f"{COLOUR_NAMES[self.value]} keys open {COLOUR_NAMES[self.subject]} doors"
            case RuleKind.KEY_USED_UP:
                return "unlocking uses the key up"
            case RuleKind.TOGGLES:
                return f"doors take {self.value} toggles"
            case RuleKind.STRIDE:
                return f"a step covers {self.value} cells"
            case RuleKind.BALLS_MOVE:
                return "balls move by themselves"
            case RuleKind.TURNS_EXCHANGED:
                return f"left and right are exchanged on the {tile_name(self.subject)}"


class BlindRun(NamedTuple):
    """The latest steps forward that left the view unchanged, so that each may have failed unseen."""

    x: int  # where the run is believed to have ended
    y: int
    heading: int
    length: int
    first_step: int  # of this run and any that led straight into it
    unchecked: int = 0  # cells of those runs, since the agent last looked round


class Ledger(NamedTuple):
    trials: tuple[Trial, ...] = ()
    rules: tuple[Rule, ...] = ()
    slips: int = 0  # actions seen to be dropped or replaced: the more noise, the less one failure means
    blind_run: BlindRun | None = None
    contrary_turns: int = 0  # in a row, that went the other way than predicted
    relocking: tuple[tuple[int, int], ...] = ()  # doors that have locked again by themselves
    jolted: bool = False  # the pose was guessed or a wall changed, so the map may be wrong


class DivergenceKind(IntEnum):
    BLOCKED_TRANSITION = 1  # an action that should have worked did nothing
    CHANGED_EFFECT = 2  # an action did something other than the rules say
    WORLD_CHANGED = 3  # a cell the agent did not touch is not as it was
    POSE_SLIP = 4  # the agent is not where its action should have left it


class Divergence(NamedTuple):
    kind: DivergenceKind
    x: int
    y: int
    detail: str
