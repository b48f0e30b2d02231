"""Converts an `ExpertWrapper`'s options to JSON values and back, for Gymnasium's `EnvSpec.to_json`."""

import os
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from pkgutil import resolve_name
from types import FunctionType
from typing import Any

import numpy as np
from google.protobuf.json_format import MessageToDict, ParseDict

from fogplan_core.goal import Goal
from fogplan_core.wire.goal import decode_goal, encode_goal
from fogplan_core.world.model import World
from fogplan_proto.v1 import belief_pb2 as pb
from fogplan_serving.tls import Tls


def to_json(value: Any) -> Any:
    """An option's value in JSON's types. One that has no such form, as a ranker object, stays as it is."""
    match value:
        case World():
            return tomllib.loads(str(value))
        case Goal():
            return MessageToDict(pb.Goal.FromString(encode_goal(value)))
        case Tls():
            return to_json(asdict(value))
        case os.PathLike():
            return os.fspath(value)
        case np.generic():
            return value.item()
        case Mapping():
            return {to_json(key): to_json(item) for key, item in value.items()}
        case FunctionType():
            with suppress(ImportError, AttributeError, ValueError):
                if resolve_name(name := f"{value.__module__}:{value.__qualname__}") is value:
                    return name
    return value


def from_json(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options, with each table that `to_json` made turned back into its value."""
    readers: dict[str, Any] = {
        "world": lambda keys: World(**keys),
        "goal": lambda fields: decode_goal(ParseDict(fields, pb.Goal())),
        "tls": lambda fields: Tls(**fields),
        # JSON's keys are text.
        "tile_types": lambda table: {
            int(key) if isinstance(key, str) and key.isdecimal() else key: item for key, item in table.items()
        },
    }
    return {
        name: readers[name](value) if name in readers and isinstance(value, dict) else value
        for name, value in options.items()
    }
