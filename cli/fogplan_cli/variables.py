"""Disambiguates FOGPLAN_RANKER and FOGPLAN_MONITOR: an address to `serve`, and a choice to other commands."""

import os
import re

# HOST:PORT, unix:PATH or a bare port. 0 and 1 switch the monitor.
_ADDRESS = re.compile(r"unix:.+|[^/]*:\s*\d+|\d{2,5}")


def drop_unusable_variables(serving: bool) -> None:
    """Unset each variable that is meant for the other kind of command, so that one export suits all."""
    for name in ("FOGPLAN_RANKER", "FOGPLAN_MONITOR"):
        value = os.environ.get(name)
        if value and _is_address(value) != serving:
            del os.environ[name]
            if serving and name == "FOGPLAN_RANKER":
                os.environ.setdefault("FOGPLAN_MODEL", value)


def _is_address(value: str) -> bool:
    first = re.split("[,;]", value.strip(" ,;"))[0].strip()
    return bool(_ADDRESS.fullmatch(first)) and not os.path.isfile(value)
