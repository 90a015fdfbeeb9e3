"""An order's lines: an id that the next export will give again, and what one unit cost."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from agents.shop.importing.records import Line

_LONGEST_ID = 90


class StatedLine(NamedTuple):
    sku: str
    name: str
    quantity: int
    price_minor: int
    discount_minor: int

    @property
    def net_minor(self) -> int:
        return self.quantity * self.price_minor - self.discount_minor


def priced(
    stated: Sequence[StatedLine], *, total: int, subtotal: int | None, discount: int
) -> tuple[Line, ...]:
    """Shares the order's discount by value. Rounded down, so lines never pass what was paid."""
    net = sum(line.net_minor for line in stated)
    if subtotal is None:
        # The order's discount includes those on its lines.
        subtotal = max(sum(line.quantity * line.price_minor for line in stated) - discount, 0)
    paid = min(net, subtotal, total)
    lines: dict[str, Line] = {}
    for line in stated:
        if not line.quantity:
            continue
        unit = line.net_minor * paid // (net * line.quantity) if net else 0
        item_id = first_id = _item_id(line)
        number = 1
        while (twin := lines.get(item_id)) and (twin.name, twin.unit_price_minor) != (
            line.name,
            unit,
        ):
            number += 1
            item_id = f"{first_id}~{number}"
        lines[item_id] = Line(
            item_id, line.name, line.quantity + (twin.quantity if twin else 0), unit
        )
    return tuple(lines.values())


def _item_id(line: StatedLine) -> str:
    text = line.sku or line.name
    if len(text) <= _LONGEST_ID:
        return text
    return f"{text[: _LONGEST_ID - 9]}-{hashlib.sha256(text.encode()).hexdigest()[:8]}"
