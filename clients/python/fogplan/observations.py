"""Validates and converts what a simulator returns. Each error says what to change."""

import operator
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fogplan.word_numbers import read_word_numbers
from fogplan_core.errors import InvalidInput
from fogplan_core.inputs import CUT_SHORT, LOST, WON
from fogplan_core.limits import MAX_ACTIONS
from fogplan_core.observation import Observation
from fogplan_core.world.tiles import COLOUR_COUNT

UINT8 = np.dtype(np.uint8)
_UNWRAP = "give fogplan the observation from before {}, and wrap only what your learner sees"
IMAGE_FIELD = "observation.image"
ONE_HOT_CHANNELS = 20
_WHOLE_TYPES, _DIRECTIONS = (int, np.int64), {0, 1, 2, 3}  # what MiniGrid gives, which is read quickly


def read_observation(
    obs: Any, mission: str | None, first: bool, default_mission: str | None = None
) -> Observation:
    """Convert an observation to the planner's form.

    `mission` overrides the observation's own, and `default_mission` stands in if it has none. An episode's
    `first` image is checked more thoroughly.
    """
    if type(obs) is dict or isinstance(obs, Mapping):
        image, direction = obs.get("image"), obs.get("direction")
        counters = obs.get("counters")
        if mission is None:
            mission = obs.get("mission")
    elif isinstance(obs, tuple) and obs and isinstance(obs[-1], Mapping):
        raise InvalidInput("observation", "got all that reset or step returned; pass only its first item")
    else:
        image, direction, counters = obs, None, None
    if first or type(image) is not np.ndarray or image.dtype is not UINT8 or image.ndim != 3:
        image = read_image(image)
    if type(mission) is not str:
        mission = read_mission(default_mission if mission is None else mission)
    if type(direction) in _WHOLE_TYPES and direction in _DIRECTIONS:
        direction = int(direction)
    elif direction is not None:
        direction = whole_number("observation.direction", direction, 0, 3)
    return tuple.__new__(Observation, (image, direction, mission, counters))


def read_image(given: Any) -> NDArray[np.uint8]:
    """Convert an image to uint8 [width, height, channels].

    An error names the wrapper that is likely at fault.
    """
    field = "observation.image"
    try:
        image = np.asarray(given)
    except ValueError:
        raise InvalidInput(field, "its rows differ in length") from None
    if image.dtype.kind not in "iuf" or image.size == 0:
        raise InvalidInput(field, "expected MiniGrid's array of numbers, [width, height, 3]")
    if image.ndim == 3 and image.shape[2] >= ONE_HOT_CHANNELS and image.max() == 1:
        raise InvalidInput(field, "it is one-hot; " + _UNWRAP.format("OneHotPartialObsWrapper"))
    if image.ndim == 4:
        raise InvalidInput(field, f"shape {image.shape} is a batch; use VectorAgent, or pass one image")
    if image.ndim == 1:
        raise InvalidInput(field, "it is flat; " + _UNWRAP.format("FlatObsWrapper"))
    if image.ndim != 3:
        raise InvalidInput(field, f"shape {image.shape}, but expected [width, height, 3]")

    if image.dtype != UINT8:
        if np.array_equal(image[..., :2], np.indices(image.shape[:2]).transpose(1, 2, 0)):
            raise InvalidInput(field, "it holds (x, y, type); " + _UNWRAP.format("SymbolicObsWrapper"))
        image = as_bytes(image)
    # A rendering has at least one grey grid line; a few bad cells are left for the planner to name.
    if (
        len(image) >= 12
        and image.shape[2] == 3
        and np.count_nonzero(image[..., 2] >= COLOUR_COUNT) >= len(image)
    ):
        raise InvalidInput(field, "it holds pixels; " + _UNWRAP.format("the RGBImg wrapper"))
    return image


def as_bytes(image: NDArray[Any]) -> NDArray[np.uint8]:
    with np.errstate(invalid="ignore"):
        narrow = image.astype(np.uint8)
    if not np.array_equal(narrow, image):
        raise InvalidInput(
            "observation.image", "its values must be whole numbers from 0 to 255; do not scale them"
        )
    return narrow


def read_mission(mission: Any) -> str:
    """Convert a mission to text. It may be zero-padded bytes or word numbers, or have its own `__str__`."""
    field = "observation.mission"
    if mission is None:
        raise InvalidInput(field, "the observation has none; pass mission= or goal= to the agent or to reset")
    if isinstance(mission, list | tuple | np.ndarray) and _has_own_str(mission):
        return str(mission)
    if isinstance(mission, np.ndarray) and (mission.dtype == UINT8 or mission.dtype.kind in "SUO"):
        mission = mission.tobytes() if mission.dtype == UINT8 else mission.item() if mission.size == 1 else []
    if isinstance(mission, bytes | bytearray):
        try:
            return mission.rstrip(b"\0").decode()
        except UnicodeDecodeError:
            raise InvalidInput(field, "its bytes are not UTF-8") from None
    if isinstance(mission, list | tuple | np.ndarray):
        return read_word_numbers(field, mission)
    if type(mission).__str__.__qualname__ == "object.__str__" or isinstance(mission, np.number):
        raise InvalidInput(field, f"expected text, not {type(mission).__name__}")
    return str(mission)


def _has_own_str(sequence: Any) -> bool:
    """Whether its class defines `__str__` anew. NumPy's own classes only list the items."""
    owner = next(kind for kind in type(sequence).__mro__ if "__str__" in vars(kind))
    return owner.__module__.partition(".")[0] not in ("builtins", "numpy")


def read_action(action: Any) -> int:
    return whole_number("executed_action", action, 0, MAX_ACTIONS - 1)


def read_reward(reward: Any) -> float:
    try:
        return float(reward or 0)
    except (TypeError, ValueError):
        raise InvalidInput("reward", f"expected a number, not {type(reward).__name__}") from None


def read_outcome(won: bool | None, terminated: bool) -> int:
    """The outcome that the planner is sent for a verdict. It learns no ending from CUT_SHORT."""
    return CUT_SHORT if won is None or not terminated else WON if won else LOST


def whole_number(field: str, given: Any, low: int, high: int) -> int:
    """Convert `given`, which may be alone in a list or an array, to an int from `low` to `high`."""
    try:
        alone = isinstance(given, list | tuple) or getattr(given, "ndim", 0) > 0
        number = operator.index(given[0] if alone and len(given) == 1 else given)
    except TypeError:
        raise InvalidInput(field, f"expected a whole number, not {type(given).__name__}") from None
    if not low <= number <= high:
        raise InvalidInput(field, f"{number} is not from {low} to {high}")
    return number
