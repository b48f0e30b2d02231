"""Maps the rows of a batch to slots, for simulators that return a few environments at a time."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fogplan_core.belief.ledger import DivergenceKind
from fogplan_core.errors import InvalidInput
from fogplan_core.observation import Observation
from fogplan_core.planning import Decision

_CHECKED_CALLS = _SAMPLED_ROWS = 16
# The share of steps with a pose slip is 0.7 to 0.9 if rows change environments, and about 0.1 with slippery
# actions.
_MAX_SLIP_RATE = 0.4


class RowMapping:
    """The rows of one call to an agent of `n` slots. Row i belongs to slot `env_ids[i]`."""

    def __init__(self, env_ids: ArrayLike, n: int) -> None:
        ids = np.asarray(env_ids)
        if ids.ndim != 1 or not ids.size or ids.dtype.kind not in "iu":
            raise InvalidInput("env_ids", "expected a whole number for each row of the batch")
        self.slots: list[int] = ids.tolist()
        if not 0 <= min(self.slots) <= max(self.slots) < n:
            raise InvalidInput(
                "env_ids",
                f"each must be from 0 to {n - 1}; make the VectorAgent with num_envs, not batch_size",
            )
        if len(set(self.slots)) < len(self.slots):
            raise InvalidInput("env_ids", "an environment is named twice")
        # Each slot's row. One that has none repeats the first, and is skipped.
        self._rows = np.zeros(n, np.intp)
        self._rows[ids] = np.arange(len(ids))

    def spread(self, field: str, column: Any) -> Any:
        """Reorder a column with a value for each row into one with a value for each slot. None stays None."""
        if column is None:
            return None
        column = np.asarray(column) if hasattr(column, "__array__") else column
        is_column = isinstance(column, list | tuple) or getattr(column, "ndim", 0) > 0
        if not is_column or len(column) != len(self.slots):
            raise InvalidInput(field, f"expected a batch of {len(self.slots)}, one for each of env_ids")
        return column[self._rows] if isinstance(column, np.ndarray) else [column[row] for row in self._rows]

    def spread_observation(self, obs: Any) -> Any:
        """As `spread`, for any form of batch that `VectorAgent.act` takes."""
        if not isinstance(obs, Mapping):
            return self.spread("observation", obs)
        return {key: self._spread_columns(f"observation.{key}", obs.get(key)) for key in Observation._fields}

    def _spread_columns(self, field: str, given: Any) -> Any:
        if isinstance(given, Mapping):
            return {name: self.spread(f"{field}.{name}", column) for name, column in given.items()}
        return self.spread(field, given)


class OrderCheck:
    """Warns if, in an agent's first steps without `env_ids`, the rows seem to change environments.

    An observation does not say where it is from, so the evidence is how often the agent's pose jumps.
    """

    def __init__(self, n: int) -> None:
        self.is_due = n > 1
        self._calls = self._decisions = self._slips = 0

    def observe(self, decisions: Sequence[Decision]) -> None:
        """Count one step's decisions, and warn after the last step that is checked."""
        sample = decisions[:_SAMPLED_ROWS]
        self._calls, self._decisions = self._calls + 1, self._decisions + len(sample)
        self._slips += sum(
            any(each.kind == DivergenceKind.POSE_SLIP for each in decision.divergences) for decision in sample
        )
        self.is_due = self._calls < _CHECKED_CALLS
        if not self.is_due and self._slips > _MAX_SLIP_RATE * self._decisions:
            warnings.warn(
                f"{self._slips} of {self._decisions} observations did not follow from the one before in "
                "their row. If the rows change environments, as in EnvPool's asynchronous mode, make the "
                'VectorAgent with num_envs and pass env_ids=info["env_id"]. If other actions ran, pass those',
                RuntimeWarning,
                stacklevel=3,
            )
