"""The libraries that a base install lacks, and the extra that brings each."""

_EXTRAS = {
    **dict.fromkeys(("filelock", "h5py", "minari", "pyarrow"), "datasets"),
    **dict.fromkeys(("PIL", "matplotlib"), "plots"),
    **dict.fromkeys(("imageio", "networkx"), "wfc"),
    **dict.fromkeys(("jax", "xminigrid"), "xminigrid"),
    **dict.fromkeys(("craftax", "crafter"), "crafter"),
    "envpool": "envpool",
    "torch": "torch",
}


def install_hint(error: BaseException | None) -> str | None:
    """The pip command to suggest, if a missing extra caused `error` or an error that it wraps."""
    if error is None:
        return None
    missing = (error.name or "").partition(".")[0] if isinstance(error, ModuleNotFoundError) else ""
    if missing in _EXTRAS:
        return f'this needs {missing}, which is not installed: pip install "fogplan[{_EXTRAS[missing]}]"'
    return install_hint(error.__cause__ or error.__context__)
