"""Shortens a first compile, most of which is spent in Numba's front end."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import compiler, typed_passes, untyped_passes
from numba.core.compiler_machinery import PassManager

_MANY_OBJECTS = 200_000
_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.IRLegalization,
    typed_passes.AnnotateTypes,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)


class LeanPipeline(compiler.Compiler):
    """Only the passes that kernels need. They have no closures, `with` blocks or exceptions."""

    def define_pipelines(self) -> Any:
        passes = PassManager("kernel")
        for each in _PASSES:
            passes.add_pass(each, each.name())
        passes.finalize()
        return [passes]


@contextmanager
def without_garbage_collection() -> Iterator[None]:
    """Suspend the collector, which would otherwise scan the compiler's many live objects again and again."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            # One full collection now is cheaper than one for each generation later.
            gc.collect(2 if gc.get_count()[0] > _MANY_OBJECTS else 0)
            gc.enable()
