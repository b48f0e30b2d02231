"""Digests of source code."""

import ast
import hashlib
import sys
from collections.abc import Iterable, Iterator
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import ModuleType


def digest_files(paths: Iterable[Path]) -> str:
    return digest_of(hashlib.sha256(path.read_bytes()).hexdigest() for path in paths)


def digest_of(parts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]


def digest_package(name: str) -> str:
    spec = find_spec(name)
    assert spec
    if not spec.submodule_search_locations:
        return digest_files([Path(str(spec.origin))])
    paths = [path for folder in spec.submodule_search_locations for path in Path(folder).rglob("[!.]*")]
    return digest_files(sorted(path for path in paths if path.suffix in (".py", ".toml", ".safetensors")))


def digest_modules(names: Iterable[str]) -> str:
    """An installed module stands for its package, and one of the user's for all of theirs that it imports."""
    names = {name for name in names if _source(name)}
    packages = {name.partition(".")[0] for name in names if not _is_the_users(name)}
    own: set[str] = set()
    while found := set(filter(_is_the_users, names)) - own:
        own |= found
        names = {name for each in found for name in _imports(sys.modules[each])}
    files = digest_files(Path(_source(name)) for name in sorted(own))
    return digest_of([files, *map(digest_package, sorted(packages))])


def _source(name: str) -> str:
    """A module's source. Empty for the standard library, and for what is not loaded or not Python."""
    file = getattr(sys.modules.get(name), "__file__", None) or ""
    return file if file.endswith(".py") and name.partition(".")[0] not in sys.stdlib_module_names else ""


def _is_the_users(name: str) -> bool:
    is_installed = {"site-packages", "dist-packages"} & set(Path(_source(name)).parts)
    return bool(_source(name)) and not is_installed and not name.startswith("fogplan")


def _imports(module: ModuleType) -> Iterator[str]:
    """The names that a module imports, some of which are not modules."""
    yield module.__name__.rpartition(".")[0]
    for node in ast.walk(ast.parse(Path(str(module.__file__)).read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (module.__package__ or not node.level):
            base = resolve_name("." * node.level + (node.module or ""), module.__package__)
            yield from (base, *(f"{base}.{alias.name}" for alias in node.names))
