"""The libraries that a base install lacks, and the extra that brings each."""

_EXTRAS = {
    **dict.fromkeys(("filelock", "h5py", "minari", "pyarrow"), "datasets"),
    **dict.fromkeys(("PIL", "matplotlib"), "plots"),
    **dict.fromkeys(("imageio", "networkx"), "wfc"),
    **dict.fromkeys(("jax", "xminigrid"), "xminigrid"),
    "envpool": "envpool",
    "torch": "torch",
}


def advice_on(error: BaseException | None) -> str | None:
    """The line to install, if an extra would mend `error`. Libraries wrap such errors in their own."""
    if error is None:
        return None
    missing = (error.name or "").partition(".")[0] if isinstance(error, ModuleNotFoundError) else ""
    if missing in _EXTRAS:
        return f'this needs {missing}, which is not installed: pip install "fogplan[{_EXTRAS[missing]}]"'
    return advice_on(error.__cause__ or error.__context__)
