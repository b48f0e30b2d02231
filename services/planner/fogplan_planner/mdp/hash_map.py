"""A hash table from well-mixed 63-bit keys to integers. It starts small, to stay in the CPU's cache."""

from fogplan_core.kernel import kernel
from fogplan_core.record import Array, Ints, Record, Word

MISSING = -1
_FIRST_SLOTS = 512


class Item(Record):
    key: Word
    value: int


class HashMap(Record):
    count: int
    slot_count: int  # a power of two, and at least twice `count`
    items: Array[Item]  # in the order of their insertion
    slots: Ints  # indices into `items`, by open addressing


@kernel
def clear(table: HashMap) -> None:
    table.count = 0
    _rehash(table, _FIRST_SLOTS)


@kernel
def get(table: HashMap, key: Word) -> int:
    """The key's value, or MISSING."""
    index = table.slots[_slot_of(table, key)]
    return MISSING if index == MISSING else table.items[index].value


@kernel
def put(table: HashMap, key: Word, value: int) -> None:
    slot = _slot_of(table, key)
    if table.slots[slot] == MISSING:
        table.slots[slot], table.count = table.count, table.count + 1
    item = table.items[table.slots[slot]]
    item.key, item.value = key, value
    if 2 * table.count > table.slot_count:
        _rehash(table, 2 * table.slot_count)


@kernel
def _slot_of(table: HashMap, key: Word) -> int:
    slot = key & table.slot_count - 1
    while table.slots[slot] != MISSING and table.items[table.slots[slot]].key != key:
        slot = (slot + 1) & table.slot_count - 1
    return slot


@kernel
def _rehash(table: HashMap, slot_count: int) -> None:
    table.slot_count = slot_count
    for slot in range(slot_count):
        table.slots[slot] = MISSING
    for index in range(table.count):
        table.slots[_slot_of(table, table.items[index].key)] = index
