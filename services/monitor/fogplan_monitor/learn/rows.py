"""Edits to the ledger's learned rows. Each returns a new ledger."""

from collections.abc import Callable, Iterable

from fogplan_core.belief.evidence import SETTLED, support_of
from fogplan_core.belief.ledger import Ledger, Support
from fogplan_core.limits import MAX_RULES
from fogplan_core.world.rows import Row


def with_rows(ledger: Ledger, rows: Iterable[tuple[Row, Support]]) -> Ledger:
    """The ledger with these rows and their support. A row that it already has keeps its place."""
    merged = list((dict(zip(ledger.rules, support_of(ledger), strict=True)) | dict(rows)).items())
    return _holding(ledger, merged[-MAX_RULES:])


def with_row(ledger: Ledger, row: Row, support: Support = SETTLED) -> Ledger:
    return with_rows(ledger, [(row, support)])


def without_rows(ledger: Ledger, unwanted: Callable[[Row], object]) -> Ledger:
    pairs = zip(ledger.rules, support_of(ledger), strict=True)
    return _holding(ledger, [(row, support) for row, support in pairs if not unwanted(row)])


def _holding(ledger: Ledger, pairs: list[tuple[Row, Support]]) -> Ledger:
    model = ledger.model._replace(support=tuple(support for _, support in pairs))
    return ledger._replace(rules=tuple(row for row, _ in pairs), model=model)
