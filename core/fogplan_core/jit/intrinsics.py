"""The machine code of the operations in `fogplan_core.kernel_ops`."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, type_callable

from fogplan_core.jit.records import WORD, ArrayType, RecordType, item_at, pair
from fogplan_core.kernel_ops import assign, bytes_of, check_signals, copy, count_ones, inside, words_in
from fogplan_core.record import Bytes, Ints, layout_of

type_callable(check_signals)(lambda context: lambda: types.none)
type_callable(count_ones)(lambda context: lambda bits: types.int64(types.int64))
type_callable(assign)(lambda context: lambda target, source: types.none(target, target))
type_callable(inside)(lambda context: lambda array, start, like: like(array, types.int64, like))
type_callable(bytes_of)(lambda context: lambda record: ArrayType(layout_of(Bytes))(record))
type_callable(words_in)(lambda context: lambda data, start: ArrayType(layout_of(Ints))(data, types.int64))
type_callable(copy)(
    lambda context: lambda target, source, start, stop: types.none(target, target, types.int64, types.int64)
)


@lower_builtin(check_signals)
def _check_signals(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    api = context.get_python_api(builder)
    check = api._get_function(ir.FunctionType(ir.IntType(32), []), "PyErr_CheckSignals")
    gil = api.gil_ensure()
    raised = cgutils.is_not_null(builder, builder.call(check, []))
    api.gil_release(gil)
    with cgutils.if_unlikely(builder, raised):
        context.call_conv.return_exc(builder)
    return context.get_dummy_value()


@lower_builtin(count_ones, types.int64)
def _count_ones(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.ctpop(values[0])


@lower_builtin(assign, RecordType, RecordType)
def _assign(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    cgutils.raw_memcpy(builder, *values, WORD(1), signature.args[0].kind.size())
    return context.get_dummy_value()


@lower_builtin(copy, ArrayType, ArrayType, types.int64, types.int64)
def _copy(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array, (target, source, start, stop) = signature.args[0], values
    count = builder.sub(stop, start)
    with builder.if_then(builder.icmp_signed(">", count, WORD(0))):
        ends = [item_at(context, builder, array, each, start, count) for each in (target, source)]
        cgutils.raw_memcpy(builder, *ends, count, array.item_size)
    return context.get_dummy_value()


@lower_builtin(words_in, ArrayType, types.int64)
@lower_builtin(inside, ArrayType, types.int64, types.Any)
def _inside(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array, like, (value, start) = signature.args[0], signature.return_type, values[:2]
    if isinstance(like, RecordType):
        return item_at(context, builder, array, value, start, WORD(like.kind.size() // array.item_size))
    rest = builder.mul(builder.sub(builder.extract_value(value, 1), start), WORD(array.item_size))
    at = item_at(context, builder, array, value, start, WORD(0))
    return pair(builder, at, builder.udiv(rest, WORD(like.item_size)))


@lower_builtin(bytes_of, RecordType)
def _bytes_of(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return pair(builder, values[0], WORD(signature.args[0].kind.size()))
