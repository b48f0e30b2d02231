"""The `observe` function of each preset that has one. A world's key `observe` names it."""

from fogplan.functions import ObserveFunction
from fogplan.presets import craftax, crafter

OBSERVE_FUNCTIONS: dict[str, ObserveFunction] = {"craftax": craftax.observe, "crafter": crafter.observe}
