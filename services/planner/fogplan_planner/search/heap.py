"""A binary min-heap of integers in an array. Callers keep the size."""

from fogplan_core.kernel import kernel
from fogplan_core.record import Word, Words


@kernel
def push(heap: Words, size: int, key: Word) -> None:
    """Add to a heap that holds `size` keys."""
    while size > 0 and heap[(size - 1) >> 1] > key:
        heap[size] = heap[(size - 1) >> 1]
        size = (size - 1) >> 1
    heap[size] = key


@kernel
def pop(heap: Words, size: int) -> int:
    """Take the least from a heap that holds `size` keys."""
    least, last = heap[0], heap[size - 1]
    at, child = 0, 1
    while child < size - 1:
        if child + 1 < size - 1 and heap[child + 1] < heap[child]:
            child += 1
        if heap[child] >= last:
            break
        heap[at] = heap[child]
        at, child = child, 2 * child + 1
    heap[at] = last
    return least
