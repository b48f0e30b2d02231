"""Loads a user's function that an option names."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from fogplan_core.errors import InvalidInput

# Takes one observation, and returns an image, or a dict with "image" and any of "direction", "mission" and
# "counters". It may be called more than once on an observation.
ObserveFunction = Callable[[Any], Any]


def load_function(option: str, given: Callable[..., Any] | str | None) -> Callable[..., Any] | None:
    """The function that `option` was given, as itself or as `module:function`."""
    try:
        found: Callable[..., Any] | None = resolve_name(given) if isinstance(given, str) else given
    except (ImportError, AttributeError, ValueError) as error:
        raise InvalidInput(option, f"{error}; expected module:function, found on PYTHONPATH") from error
    if found is not None and not callable(found):
        raise InvalidInput(option, f"expected a function or module:function, not {given!r}")
    return found
