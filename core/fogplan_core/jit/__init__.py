"""What `fogplan_core.kernel` adds to Numba. Importing this package alone does not import Numba."""

from collections.abc import Callable
from typing import Any

KERNELS: list[Callable[..., Any]] = []  # every function that is marked `@kernel`
