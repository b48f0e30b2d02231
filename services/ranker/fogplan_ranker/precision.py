"""In a kernel, one plain float among single-precision numbers would widen them all."""

from collections.abc import Callable
from typing import cast

import numpy as np

single = cast(Callable[[float], float], np.float32)
