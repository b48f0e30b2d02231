"""What the agent sees of a state."""

import numpy as np

from simulator.state import VECTORS


def render(state, side, codes, traits):
    """The image and the cells that it shows. A `side` of None is FullyObsWrapper's view.

    As in MiniGrid, an agent that stands on an opaque tile sees nothing but its hand.
    """
    if side is None:
        width, height = (last + 1 for last in max(state.grid))
        image = np.array([codes[tile] for tile in state.grid.values()], np.uint8)
        image = image.reshape(width, height, 3)
        image[state.cell] = 10, 0, state.heading
        return image, set(state.grid)
    (x, y), (dx, dy), middle = state.cell, VECTORS[state.heading], side // 2
    image, shown, lit = np.zeros((side, side, 3), np.uint8), set(), {middle}
    for ahead in range(side):
        cells = [
            (x + ahead * dx - (i - middle) * dy, y + ahead * dy + (i - middle) * dx) for i in range(side)
        ]
        tiles = [state.grid.get(cell, "wall") for cell in cells]
        clear = {i for i in range(side) if not traits[tiles[i]]["opaque"]}
        # Each lit, clear cell lights its two side neighbours and the three cells ahead of it.
        for _ in range(side):
            onward = {i + way for i in lit & clear for way in (-1, 0, 1) if 0 <= i + way < side}
            lit |= onward
        for i in lit:
            image[i, side - 1 - ahead] = codes[state.hand if cells[i] == state.cell else tiles[i]]
            shown.add(cells[i])
        lit = onward
    return image, shown
