"""A float32 cast for kernels, where one Python float would widen a whole expression to float64."""

from collections.abc import Callable
from typing import cast

import numpy as np

single = cast(Callable[[float], float], np.float32)
