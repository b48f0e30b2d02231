"""Records and arrays as Numba types: bare pointers, with no reference counts and no negative indices."""

import ctypes
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, from_dtype
from numba.core import cgutils, types
from numba.core.typeconv import Conversion
from numba.core.typing import templates
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_builtin,
    lower_cast,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    type_callable,
    unbox,
)

from fogplan_core.record import Layout, Record

BYTE, WORD, POINTER = ir.IntType(8), ir.IntType(64), cgutils.voidptr_t


class RecordType(types.Type):
    def __init__(self, kind: Any) -> None:
        self.kind = kind
        super().__init__(f"{kind.__module__}.{kind.__name__}")

    def can_convert_to(self, context: Any, other: Any) -> Any:
        """A record may be passed where one of its base classes is expected."""
        return (
            Conversion.safe if isinstance(other, RecordType) and issubclass(self.kind, other.kind) else None
        )


@lower_cast(RecordType, RecordType)
def _as_base_class(context: Any, builder: Any, given: Any, wanted: Any, value: Any) -> Any:
    return value


class ArrayType(types.Type):
    def __init__(self, layout: Layout) -> None:
        self.item = layout._replace(length=None)
        self.item_size = ctypes.sizeof(ctypes.c_size_t if layout.linked else layout.item)
        super().__init__(f"Array[{layout.item.__module__}.{layout.item.__name__}{'*' * layout.linked}]")


def type_of(layout: Layout) -> Any:
    """What a kernel gets when it reads a value of this layout."""
    if layout.length is not None:
        return ArrayType(layout)
    if issubclass(layout.item, Record):
        return RecordType(layout.item)
    numbers = {ctypes.c_bool: types.boolean, ctypes.c_float: types.float32, ctypes.c_double: types.float64}
    return numbers.get(layout.item, types.int64)


@register_model(RecordType)
class _RecordModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, POINTER)


@register_model(ArrayType)
class _ArrayModel(models.StructModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, [("start", types.voidptr), ("length", types.int64)])


def pair(builder: Any, start: Any, length: Any) -> Any:
    return cgutils.make_anonymous_struct(builder, [start, length])


def _read(context: Any, builder: Any, layout: Layout, at: Any) -> Any:
    if layout.length:
        return pair(builder, at, WORD(layout.length))
    kind = type_of(layout)
    if layout.length == 0 or layout.linked:
        return builder.load(builder.bitcast(at, context.get_value_type(kind).as_pointer()))
    if isinstance(kind, RecordType):
        return at
    stored = from_dtype(np.dtype(layout.item))
    at = builder.bitcast(at, context.get_data_type(stored).as_pointer())
    return context.cast(builder, context.unpack_value(builder, stored, at, align=1), stored, kind)


def _write(context: Any, builder: Any, layout: Layout, at: Any, value: Any, given: Any) -> None:
    pointer = layout.length == 0 or layout.linked
    stored = type_of(layout) if pointer else from_dtype(np.dtype(layout.item))
    at = builder.bitcast(at, context.get_data_type(stored).as_pointer())
    context.pack_value(builder, stored, context.cast(builder, value, given, stored), at, align=1)


def _field(builder: Any, record: RecordType, start: Any, name: str) -> Any:
    field = getattr(record.kind, f"_{name}", None) or getattr(record.kind, name)
    return builder.gep(start, [WORD(field.offset)], inbounds=True)


def item_at(context: Any, builder: Any, array: ArrayType, value: Any, index: Any, count: Any) -> Any:
    """The address of `count` items. NUMBA_BOUNDSCHECK makes sure that the array holds them."""
    start, length = cgutils.unpack_tuple(builder, value, 2)
    if config.BOUNDSCHECK:
        beyond = builder.icmp_unsigned(">", count, builder.sub(length, index))
        with cgutils.if_unlikely(builder, builder.or_(builder.icmp_unsigned(">", index, length), beyond)):
            context.call_conv.return_user_exc(
                builder, IndexError, (f"out of bounds in {builder.function.name}",)
            )
    return builder.gep(start, [builder.mul(index, WORD(array.item_size), flags=["nsw"])], inbounds=True)


@infer_getattr
class _Fields(templates.AttributeTemplate):
    key = RecordType

    def generic_resolve(self, record: RecordType, name: str) -> Any:
        return type_of(record.kind.layouts[name]) if name in record.kind.layouts else None


@lower_getattr_generic(RecordType)
def _get_field(context: Any, builder: Any, record: RecordType, value: Any, name: str) -> Any:
    return _read(context, builder, record.kind.layouts[name], _field(builder, record, value, name))


@lower_setattr_generic(RecordType)
def _set_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    record, given = signature.args
    _write(
        context,
        builder,
        record.kind.layouts[name],
        _field(builder, record, values[0], name),
        values[1],
        given,
    )


@type_callable(len)
def _type_length(context: Any) -> Any:
    return lambda array: types.int64 if isinstance(array, ArrayType) else None


@lower_builtin(len, ArrayType)
def _length(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.extract_value(values[0], 1)


@type_callable(operator.getitem)
def _type_get_item(context: Any) -> Any:
    return lambda array, index: (
        type_of(array.item)(array, types.int64) if isinstance(array, ArrayType) else None
    )


@lower_builtin(operator.getitem, ArrayType, types.int64)
def _get_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = signature.args[0]
    return _read(
        context, builder, array.item, item_at(context, builder, array, values[0], values[1], WORD(1))
    )


@type_callable(operator.setitem)
def _type_set_item(context: Any) -> Any:
    return lambda array, index, item: (
        types.none(array, types.int64, type_of(array.item)) if isinstance(array, ArrayType) else None
    )


@lower_builtin(operator.setitem, ArrayType, types.int64, types.Any)
def _set_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array, _, given = signature.args
    _write(
        context,
        builder,
        array.item,
        item_at(context, builder, array, values[0], values[1], WORD(1)),
        values[2],
        given,
    )
    return context.get_dummy_value()


@unbox(RecordType)
@unbox(ArrayType)
def _unbox(kind: Any, given: Any, boxing: Any) -> Any:
    """Convert any contiguous buffer. The caller's reference keeps it alive through the call."""
    api, builder = boxing.pyapi, boxing.builder
    view = api.alloca_buffer()
    get = api._get_function(
        ir.FunctionType(ir.IntType(32), [api.pyobj, view.type, ir.IntType(32)]), "PyObject_GetBuffer"
    )
    failed = cgutils.is_not_null(builder, builder.call(get, [given, view, ir.IntType(32)(0)]))
    # A Py_buffer begins with the address, the owner and the length in bytes.
    words = builder.bitcast(view, WORD.as_pointer())
    start = builder.inttoptr(builder.load(words), POINTER)
    size = builder.load(builder.gep(words, [WORD(2)]))
    with builder.if_then(builder.not_(failed), likely=True):
        api.release_buffer(view)
    if isinstance(kind, ArrayType):
        start = pair(builder, start, builder.udiv(size, WORD(kind.item_size)))
    return NativeValue(start, is_error=failed)
