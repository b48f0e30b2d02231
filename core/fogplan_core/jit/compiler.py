"""Compiles an entry with all its kernels, and optimises them once, together.

Left to itself, Numba optimises and emits each callee again at every level of nesting.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, get_type_hints

import numba
from llvmlite import binding
from numba.core import codegen, compiler, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.typing import templates
from numba.extending import lower_builtin

import fogplan_core.jit.intrinsics  # noqa: F401 (registers them)
from fogplan_core.jit import KERNELS
from fogplan_core.jit.cache import KernelCache
from fogplan_core.jit.frontend import LeanPipeline, without_garbage_collection
from fogplan_core.jit.interrupts import interrupted_between_passes
from fogplan_core.jit.notice import announce_compilation
from fogplan_core.jit.records import type_of
from fogplan_core.jit.uncompiled import uncompiled
from fogplan_core.record import layout_of


def compiled(function: Callable[..., Any]) -> tuple[Callable[..., Any], bool]:
    """The entry as a built-in function, and whether it came from the disk cache."""
    if numba.config.DISABLE_JIT:
        return uncompiled(function), False
    options = {"nogil": True, "no_cfunc_wrapper": True, "error_model": "numpy", "_nrt": False}
    dispatcher = numba.njit(pipeline_class=_Pipeline, no_rewrites=True, **options)(function)
    dispatcher._cache = KernelCache(function)
    with interrupted_between_passes(), global_compiler_lock, without_garbage_collection():
        call = dispatcher.compile(_parameters(function))
    _KEPT.append(dispatcher)
    return call, bool(dispatcher.stats.cache_hits)


_KEPT: list[Any] = []  # machine code is freed with its dispatcher


def _parameters(function: Callable[..., Any]) -> tuple[Any, ...]:
    """The Numba types of a function's parameters."""
    hints = get_type_hints(function, include_extras=True)
    return tuple(type_of(layout_of(hint)) for name, hint in hints.items() if name != "return")


class _Part(codegen.JITCodeLibrary):
    """One kernel's LLVM code, which is neither optimised nor emitted by itself."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True
        # Numba's own helpers may come with several kernels, so each keeps a private copy.
        for library in dict.fromkeys(self._linking_libraries):
            if not isinstance(library, _Part):
                self._final_module.link_in(library._get_module_for_linking(), preserve=True)
        self.parts = [self, *(each for each in self._linking_libraries if isinstance(each, _Part))]

    def _get_module_for_linking(self) -> Any:
        return self._final_module


class _Whole(codegen.JITCodeLibrary):
    """An entry's LLVM code, linked with its kernels and optimised as one module."""

    def _optimize_final_module(self) -> None:
        for part in self._linking_libraries:
            if isinstance(part, _Part):
                self._final_module.get_function(part.symbol).linkage = binding.Linkage.internal
        # From Numba 0.62 the pass manager comes with a builder, which its `run` takes.
        made = self._codegen._module_pass_manager()
        passes, *builder = made if isinstance(made, tuple) else (made,)
        passes.run(self._final_module, *builder)


class _Pipeline(LeanPipeline):
    def define_pipelines(self) -> Any:
        announce_compilation()  # Numba builds a pipeline only after a cache miss
        for function in KERNELS:
            _register(function)
        self.state.typingctx.refresh()
        self.state.targetctx.refresh()
        self.state.library = _Whole(self.state.targetctx.codegen(), "entry")
        self.state.library.enable_object_caching()
        return super().define_pipelines()


@cache
def _lowered(function: Callable[..., Any]) -> Any:
    """Compile a kernel to unoptimised LLVM code, for the types that its annotations give."""
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = flags.no_rewrites = True
    flags.error_model, flags.nrt = "numpy", False
    typing, target = cpu_target.typing_context, cpu_target.target_context
    library = _Part(target.codegen(), function.__name__)
    result = compiler.compile_extra(
        typing, target, function, _parameters(function), None, flags, {}, library, LeanPipeline
    )
    library.symbol = result.fndesc.llvm_func_name
    library._ensure_finalized()
    return result


@cache
def _register(function: Callable[..., Any]) -> None:
    """Tell Numba how to type and lower a call to a kernel."""

    class Call(templates.AbstractTemplate):
        key = function

        def generic(self, arguments: Any, keywords: Any) -> Any:
            signature = _lowered(function).signature
            if len(arguments) == len(signature.args) and all(
                map(self.context.can_convert, arguments, signature.args)
            ):
                return signature
            return None

    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = _lowered(function)
        context.add_linking_libs(dict.fromkeys(result.library.parts))
        return context.call_internal(builder, result.fndesc, signature, values)

    templates.infer_global(function, types.Function(Call))
    lower_builtin(function, types.VarArg(types.Any))(call)
