"""The table that the drill prints, and what makes it fail."""

from collections import Counter
from dataclasses import dataclass

from tests.faults.drill.verdict import TWICE, stopped_by_limits

_MOST_SHOWN = 5


@dataclass(frozen=True)
class Result:
    name: str
    is_control: bool
    strikes: dict[str, int]
    figures: dict[str, int]
    breaches: dict[str, list[str]]

    def failures(self):
        yield from (f"never struck: {fault}" for fault, count in self.strikes.items() if not count)
        if not self.is_control:
            for promise, lines in self.breaches.items():
                yield from (f"{promise}: {line}" for line in lines[:_MOST_SHOWN])
        elif not self.breaches[TWICE]:
            yield "nothing was paid twice with the protection off, so the drill proves nothing"


def figures(case):
    requests = case.books.requests
    ends, codes = Counter(each.state for each in requests), Counter(each.code for each in requests)
    unknown = {each.id for each in requests if each.state == "unknown"}
    paid = {payment.action for payment, _ in case.books.paid}
    return {
        "refunds asked for": len(case.accepted),
        "paid, by the provider's record": len(case.squared.paid),
        "rejected": ends["rejected"],
        **{f"stopped by {limit}": len(ids) for limit, ids in stopped_by_limits(case).items()},
        "denied as a look-alike": codes["duplicate_open"],
        "left waiting for a signature": ends["waiting"],
        "left unknown, in Needs attention": len(unknown),
        "  of which the provider had paid": len(unknown & paid),
        "runs failed, in Needs attention": Counter(case.books.runs.values())["failed"],
    }


def table(results):
    sections = {
        "Faults that struck": [each.strikes for each in results],
        "What became of the refunds": [each.figures for each in results],
        "Breaches": [
            {promise: len(lines) for promise, lines in each.breaches.items()} for each in results
        ],
    }
    lines = []
    for title, columns in sections.items():
        lines += ["", _row(title, [each.name for each in results])]
        for label in dict.fromkeys(label for column in columns for label in column):
            lines.append(_row(f"  {label}", [column.get(label, "-") for column in columns]))
    return "\n".join(lines)


def _row(label, cells):
    return f"{label:<50}" + "".join(f"{cell:>9}" for cell in cells)
