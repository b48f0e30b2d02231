"""FOGPLAN_RANKER and FOGPLAN_MONITOR each name a part: by what it is, or by where it is served."""

import os
import re

# HOST:PORT, unix:PATH or a bare port. 0 and 1 switch the monitor.
_ADDRESS = re.compile(r"unix:.+|[^/]*:\s*\d+|\d{2,5}")


def settle_parts(serving: bool) -> None:
    """Leave each variable only where its value has a use, so that one export suits every command."""
    for name in ("FOGPLAN_RANKER", "FOGPLAN_MONITOR"):
        value = os.environ.get(name)
        if value and _is_address(value) != serving:
            del os.environ[name]
            if serving and name == "FOGPLAN_RANKER":
                os.environ.setdefault("FOGPLAN_MODEL", value)


def _is_address(value: str) -> bool:
    first = re.split("[,;]", value.strip(" ,;"))[0].strip()
    return bool(_ADDRESS.fullmatch(first)) and not os.path.isfile(value)
