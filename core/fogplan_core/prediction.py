"""What a ranker expects the unseen cells to hold."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

PLANES, FULL = 3, 255


class Prediction(NamedTuple):
    """Maps of probabilities, indexed [x - left, y - top] in the belief's coordinates. A seen cell has 0."""

    left: int
    top: int
    height: int
    cells: bytes  # three bytes a cell, from 0 to FULL: for `walls`, `doors` and `wanted`
    peak: float  # the greatest probability in `wanted`

    @property
    def walls(self) -> NDArray[np.float32]:
        """Walls and hazards."""
        return self._plane(0)

    @property
    def doors(self) -> NDArray[np.float32]:
        return self._plane(1)

    @property
    def wanted(self) -> NDArray[np.float32]:
        """Where the thing is that should be found next."""
        return self._plane(2) * np.float32(self.peak)

    def _plane(self, index: int) -> NDArray[np.float32]:
        plane = np.frombuffer(self.cells, np.uint8)[index::PLANES].reshape(-1, self.height)
        return (plane / FULL).astype(np.float32)

    def __repr__(self) -> str:
        return f"Prediction(left={self.left}, top={self.top}, shape={self.walls.shape}, peak={self.peak:.3f})"
