"""The two parts of the learner's score, in nats: the cost of a hypothesis, and the model of noise.

The score of a rule set is the log-likelihood of the examples less the cost of its hypotheses, as in Pasula,
Zettlemoyer and Kaelbling (2007). An outcome that no rule explains gets the probability of noise.
"""

import math
from functools import lru_cache
from typing import NamedTuple

from fogplan_core.belief.examples import TRAIT_EVENTS, Effect, Example
from fogplan_core.world.model import World
from fogplan_core.world.names import SAME
from fogplan_core.world.presets import PRESETS
from fogplan_core.world.tables import EVENT_NAMES
from fogplan_core.world.tiles import Tile
from fogplan_monitor.learn.classes import is_repainted
from fogplan_monitor.learn.declared import declared_traits, is_described

# Without noise, one outcome that nothing explained is worth about 11.5. So a first sighting is enough for a
# rule about a tile that the world does not describe, and never for one that overrides a declared effect.
UNEXPLAINED = 1e-5  # the probability of such an outcome
RULE = 4.0
OVERRIDE = 8.0  # of a declared effect
CONDITION = 1.5  # on the hand, the neighbour or the side
ON_TRAIT = 3.0  # more for such a condition on whether a tile can be entered
CHANCE = 3.0
DELAY = 3.5  # it is one of 32
LEAST_GAIN_TO_SAVE = 3.0  # what a hypothesis must add to the score to count as established
# For the conditions on an episode's history.
HISTORY = {"last": 2.0, "once": 2.0, "period": 3.0, "count": 3.5, "countdown": 7.0, "at": 6.0, "counter": 2.5}

_USUAL_CHOICES = 8  # of one form of condition on history; more raise the cost of each
_DESCRIBED_TILE, _BARE_GROUND = 4.0, 8.0
_OWN_ACTION = 1.0
_REMOTE = 3.75  # the effect is on tiles elsewhere
_UNLISTED_EVENT = 2.0  # the world's `experiments` leave the event out
# Among events that explain the same examples, the more usual one is chosen.
_EVENTS = {"meet": 0.25, "bump": 0.5, "drop": 0.5, "near": 0.75, "leave": 0.75, "step": 1.0, "tick": 2.0}
_LISTABLE_EVENTS = "enter", "bump", "lift", "toggle", "drop", "near", "meet"
_EFFECTS = {"carries": 0.25, "veers": 0.25, "lands_on": 0.5, "offset": 1.0}
_REPAINTED = 0.2  # the probability of such a change, since decoration often flickers
_NEGLIGIBLE_SLIPS, _UNSEEN_SHARE = 0.02, 0.1
# By aspect, the share of the slip rate that adds to an unexplained change's probability, if it is not
# _UNSEEN_SHARE. An ending or a reward is seen at once, and a move is misread only if the pose is.
_SHARES = {"ends": 0, "reward": 0, "motion": 0.03}
GROUND_EVENTS = "step", "turn", "tick"  # these usually do not depend on their tile


class Noise(NamedTuple):
    """The probability of an outcome that the rules do not predict."""

    slips: tuple[tuple[str, float], ...]  # that each action runs in place of the one that was sent
    change: float  # that something changes for no known reason
    absence: float  # that a predicted effect fails, although its event was seen to happen

    def probability(self, example: Example, world: World) -> float:
        slipped = sum(probability for action, probability in self.slips if action in example.slips)
        if not example.is_change:
            return slipped + self.absence
        if _may_be_decoration(example, world):
            return slipped + _REPAINTED
        # Where actions slip, a change may be that of an action which ran unseen.
        rate, share = sum(dict(self.slips).values()), _SHARES.get(example.causes[0].aspect, _UNSEEN_SHARE)
        return slipped + self.change + (rate * share if rate > _NEGLIGIBLE_SLIPS else 0)


def _may_be_decoration(example: Example, world: World) -> bool:
    """Whether a fixed tile has changed only its colour, and not at once under an action on it."""
    (effect, *_), was = example.causes[0].effects, example.causes[0].target
    is_direct = any(
        not cause.latest and cause.aspect in ("becomes", "beside_becomes") and cause.event.on != "near"
        for cause in example.causes
    )
    if is_direct or not is_repainted(was, str(effect.value)):
        return False
    return not declared_traits(was, world).get("portable")


def event_cost(on: str, aspect: str, world: World) -> float:
    """The cost of a hypothesis, before its conditions and its effect's value."""
    if aspect in TRAIT_EVENTS:
        return RULE - 0.5
    is_unlisted = on in _LISTABLE_EVENTS and on not in world.parts.experiments
    return (
        RULE
        + _EVENTS.get(on, 0 if on in EVENT_NAMES else _OWN_ACTION)
        + _UNLISTED_EVENT * is_unlisted
        + _REMOTE * (aspect == "turns_into")
    )


@lru_cache(maxsize=1 << 12)
def subject_cost(tile: Tile, on: str, world: World) -> float:
    """The cost of saying that an event's tile matters, before that of the tile's class."""
    if tile.kind == "empty":
        return _DESCRIBED_TILE + CONDITION if on in GROUND_EVENTS else _BARE_GROUND
    return _DESCRIBED_TILE if is_described(tile, world) else float(tile.kind == "floor")


def history_cost(key: str, choices: int) -> float:
    """The cost of a condition on history. The more `choices` there are, the likelier one fits by chance."""
    return HISTORY[key] + max(math.log(choices / _USUAL_CHOICES), 0)


def any_subject_cost() -> float:
    """The cost of a hypothesis about one of the GROUND_EVENTS on every tile."""
    return _DESCRIBED_TILE - 1


@lru_cache(maxsize=1 << 12)
def class_cost(wanted: Tile, tile: Tile, world: World, is_trait: bool = False) -> float:
    """The small cost that ranks the classes of one tile.

    The preset's portable things and plain ground come in many colours, each of which may mean something else.
    For any other tile, a colour is taken not to matter until the evidence shows that it does.
    """
    preset = PRESETS[world.declared.base].tiles
    is_colour_coded = not is_trait and any(
        row.tile == tile.kind and (row.portable or (row.walkable and not row.ends)) for row in preset
    )
    is_colour_usual = bool(wanted.colour) == is_colour_coded
    colour = 0 if not tile.colour else 0.25 if wanted.colour == SAME else 0 if is_colour_usual else 0.5
    # A rule is usually about one state, and a trait about all of them.
    is_state_usual = not (wanted.state or tile.state) or bool(wanted.state) != is_trait
    return colour + (0 if is_state_usual else 0.5)


def effect_cost(effect: Effect, world: World) -> float:
    """A product that names fewer of its parts is simpler."""
    cost = _EFFECTS.get(effect.key, 0) + DELAY * (effect.after > 0 and effect.key != "lasts")
    if effect.key in ("becomes", "beside_becomes", "hand", "turns_into", "lands_on"):
        wanted = world.names.read(effect.value)
        same = -0.1 if effect.key == "lands_on" else 0.1
        cost += {"": 0, SAME: same}.get(wanted.colour, 0.2) + 0.05 * bool(wanted.state)
    return cost
