"""Numba's front end, with only what kernels need. It is most of the time of a first compile."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from types import BuiltinFunctionType
from typing import Any

from numba.core import compiler, typed_passes, untyped_passes
from numba.core.compiler_machinery import PassManager
from numba.core.registry import cpu_target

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
    """Kernels have no closures, `with` blocks or exceptions."""

    def define_pipelines(self) -> Any:
        passes = PassManager("kernel")
        for each in _PASSES:
            passes.add_pass(each, each.name())
        passes.finalize()
        return [passes]


@contextmanager
def in_haste() -> Iterator[None]:
    """Type each operator once for its operands, and collect no garbage. Hold the compiler's lock."""
    context, collecting = cpu_target.typing_context, gc.isenabled()
    resolve = context.resolve_function_type
    remembered = cache(lambda function, arguments: resolve(function, arguments, {}))

    def resolve_once(function: Any, arguments: Any, keywords: Any) -> Any:
        is_operator = isinstance(getattr(function, "typing_key", function), BuiltinFunctionType)
        return (
            remembered(function, tuple(arguments))
            if is_operator and not keywords
            else resolve(function, arguments, keywords)
        )

    context.resolve_function_type = resolve_once
    gc.disable()
    try:
        yield
    finally:
        del context.resolve_function_type
        if collecting:
            # Left to itself, the collector would go through the compiler's objects once for each generation.
            gc.collect(2 if gc.get_count()[0] > _MANY_OBJECTS else 0)
            gc.enable()
