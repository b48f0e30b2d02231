"""From what Gymnasium returns to what the planner takes, or to an error that says what to change."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fogplan_core.actions import DONE
from fogplan_core.errors import InvalidInput
from fogplan_core.observation import Observation
from fogplan_core.tiles import COLOUR_COUNT

_UINT8 = np.dtype(np.uint8)
_UNWRAP = "give fogplan the observation from before {}, and wrap only what your learner sees"


def read_observation(obs: Any, mission: str | None, first: bool) -> Observation:
    """`mission` replaces the observation's own. An episode's `first` image gets the slower checks."""
    if type(obs) is dict or isinstance(obs, Mapping):
        image, direction = obs.get("image"), obs.get("direction")
        if mission is None:
            mission = obs.get("mission")
    elif isinstance(obs, tuple) and obs and isinstance(obs[-1], Mapping):
        raise InvalidInput("observation", "got all that reset or step returned; pass only its first item")
    else:
        image, direction = obs, None
    if first or type(image) is not np.ndarray or image.dtype is not _UINT8 or image.shape[2:] != (3,):
        image = read_image(image)
    if type(mission) is not str:
        mission = read_mission(mission)
    if direction is not None and not (type(direction) is int and 0 <= direction <= 3):
        direction = whole_number("observation.direction", direction, 0, 3)
    return Observation(image, direction, mission)


def read_observations(
    obs: Any, missions: Sequence[str | None], tokens: Sequence[object]
) -> list[Observation]:
    """A vector environment's batch. A slot without a token is on its episode's first step."""
    n = len(tokens)
    batch = obs if isinstance(obs, Mapping) else {"image": obs}
    if (
        isinstance(obs, list | tuple)
        and len(obs) == n
        and isinstance(obs[-1], Mapping)
        and "image" in obs[-1]
    ):
        return list(map(read_observation, obs, missions, [token is None for token in tokens]))
    images = _column("observation.image", batch.get("image"), n)
    directions = _column("observation.direction", batch.get("direction"), n)
    texts = _column("observation.mission", batch.get("mission"), n)
    usual = type(images) is np.ndarray and images.dtype is _UINT8 and images.shape[3:] == (3,)
    observations = []
    try:
        for image, direction, text, mission, token in zip(
            images, directions, texts, missions, tokens, strict=True
        ):
            if mission is not None:
                text = mission
            if (
                usual
                and token is not None
                and type(text) is str
                and type(direction) is int
                and 0 <= direction <= 3
            ):
                observations.append(tuple.__new__(Observation, (image, direction, text)))
            else:
                observations.append(
                    read_observation({"image": image, "direction": direction}, text, token is None)
                )
    except InvalidInput as error:
        raise InvalidInput(error.field, f"{error.problem} (in slot {len(observations)})") from None
    return observations


def _column(field: str, given: Any, n: int) -> Any:
    if given is None:
        return [None] * n
    if getattr(given, "ndim", None) in (0, 1):
        given = given.tolist()
    if isinstance(given, str) or not hasattr(given, "__len__") or len(given) != n:
        raise InvalidInput(field, f"expected a batch of {n}, one for each slot")
    return given


def read_actions(actions: Any, n: int) -> list[int | None]:
    return [
        None if action is None else read_action(action) for action in _column("executed_actions", actions, n)
    ]


def read_image(given: Any) -> NDArray[np.uint8]:
    field = "observation.image"
    try:
        image = np.asarray(given)
    except ValueError:
        raise InvalidInput(field, "its rows differ in length") from None
    if image.dtype.kind not in "iuf" or image.size == 0:
        raise InvalidInput(field, "expected MiniGrid's array of numbers, [width, height, 3]")
    if image.ndim == 3 and image.shape[2] > 3 and image.max() == 1:
        raise InvalidInput(field, "it is one-hot; " + _UNWRAP.format("OneHotPartialObsWrapper"))
    if image.ndim == 4:
        raise InvalidInput(field, f"shape {image.shape} is a batch; use VectorAgent, or pass one image")
    if image.ndim == 1:
        raise InvalidInput(field, "it is flat; " + _UNWRAP.format("FlatObsWrapper"))
    if image.shape[2:] != (3,):
        raise InvalidInput(field, f"shape {image.shape}, but expected [width, height, 3]")

    if image.dtype != _UINT8:
        if np.array_equal(image[..., :2], np.indices(image.shape[:2]).transpose(1, 2, 0)):
            raise InvalidInput(field, "it holds (x, y, type); " + _UNWRAP.format("SymbolicObsWrapper"))
        if not np.all((image >= 0) & (image <= 255) & (image == np.floor(image))):
            raise InvalidInput(field, "its values must be whole numbers from 0 to 255; do not scale them")
        image = image.astype(np.uint8)
    # A rendering has at least one grey grid line; a few bad cells are left for the planner to name.
    if np.count_nonzero(image[..., 1:] >= COLOUR_COUNT) >= 2 * len(image) >= 2 * 12:
        raise InvalidInput(field, "it holds pixels; " + _UNWRAP.format("the RGBImg wrapper"))
    return image


def read_mission(mission: Any) -> str:
    field = "observation.mission"
    if isinstance(mission, str):
        return str(mission)
    if mission is None:
        raise InvalidInput(field, "the observation has none; pass mission= or goal= to the agent or to reset")
    if isinstance(mission, list | tuple | np.ndarray):
        raise InvalidInput(field, "it holds word numbers; " + _UNWRAP.format("DictObservationSpaceWrapper"))
    raise InvalidInput(field, f"expected text, not {type(mission).__name__}")


def read_action(action: Any) -> int:
    return whole_number("executed_action", action, 0, DONE)


def whole_number(field: str, given: Any, low: int, high: int) -> int:
    try:
        number = operator.index(given)
    except TypeError:
        raise InvalidInput(field, f"expected a whole number, not {type(given).__name__}") from None
    if not low <= number <= high:
        raise InvalidInput(field, f"{number} is not from {low} to {high}")
    return number
