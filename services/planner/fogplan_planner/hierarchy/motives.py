"""Motives: the reasons for a step, from which `wording` makes `decision.reason`.

A motive is an operator's index, or one of these negative constants. `target.commitment_for` relies on
TO_GET_THROUGH being the last.
"""

(
    NO_MOTIVE,
    TO_STOCK_UP,  # on the materials of walls and bridges
    TO_SEARCH,
    TO_SHELTER,
    TO_RECOVER,
    TO_SIT_OUT,  # the hostile entities' peak
    TO_PROTECT,  # a fragile tile
    TO_TEND,  # a tile that grows only with the agent near
    TO_PASS_TIME,
    TO_EVADE,
    TO_FIGHT,
    TO_WALL_OFF,
    TO_GET_THROUGH,
) = range(-1, -14, -1)
