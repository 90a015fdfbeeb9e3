"""Finding the table in delimited text: its header, its separator and its rows."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from agents.shop.importing.problems import ImportRefused, Problem

_SEPARATORS = ",;\t|"
_HEADER_WITHIN_LINES = 50
_LONGEST_HEADER = 100_000
# Unlike splitlines, this makes no second copy of the file and breaks only where CSV does.
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: dict[str, str]


@dataclass(frozen=True)
class _Header:
    line: int
    separator: str
    titles: list[str]
    columns: list[str | None]
    """For each title, the wanted column that it names."""

    @property
    def found(self) -> set[str]:
        return {column for column in self.columns if column}


class Table:
    def __init__(self, text: str, *, required: Sequence[str], optional: Sequence[str]) -> None:
        self._text = text
        self._header = _find_header(text, [*required, *optional])
        _check_header(self._header, required)

    @property
    def ignored_titles(self) -> list[str]:
        named = zip(self._header.titles, self._header.columns, strict=True)
        return [title for title, column in named if title and not column]

    @property
    def rough_length(self) -> int:
        return max(self._text.count("\n"), self._text.count("\r")) - self._header.line

    def rows(self, report: Callable[[Problem], None]) -> Iterator[Row]:
        """The wanted cells of each row. Blank rows are skipped, and misshapen ones reported."""
        header = self._header
        body = islice(_lines(self._text), header.line, None)
        reader = csv.reader(body, delimiter=header.separator, skipinitialspace=True, strict=True)
        line = header.line + 1
        try:
            for cells in reader:
                if joined := "".join(cells).strip():
                    if problem := self._misshapen(line, cells, joined):
                        report(problem)
                    else:
                        named = zip(header.columns, cells, strict=True)
                        yield Row(line, {column: cell.strip() for column, cell in named if column})
                line = header.line + reader.line_num + 1
        except csv.Error as error:
            report(Problem(f"a quote is misplaced or a cell is far too long ({error}).", line))

    def _misshapen(self, line: int, cells: list[str], joined: str) -> Problem | None:
        titles, separator = self._header.titles, self._header.separator
        # Even an empty extra cell is refused: an unquoted 12,50 would shift the ones before it.
        if len(cells) != len(titles):
            cause = f"the header has {len(titles)} cells, but this row has {len(cells)}."
            hint = f" Put quotes around a value that contains {separator!r}."
            return Problem(cause + hint if len(cells) > len(titles) else cause, line)
        if "\0" in joined:
            at = next(index for index, cell in enumerate(cells) if "\0" in cell)
            return Problem("contains a NUL byte.", line, titles[at] or str(at + 1), cells[at])
        return None


def _lines(text: str) -> Iterator[str]:
    return (match[0] for match in _LINE.finditer(text))


def _spelling(title: str) -> str:
    """What "Order ID", "order_id" and "orderId" have in common."""
    return "".join(filter(str.isalnum, title)).casefold()


def _find_header(text: str, wanted: Sequence[str]) -> _Header:
    """The line and separator that name the most columns."""
    if not text or text.isspace():
        raise ImportRefused(Problem("The file is empty."))
    by_spelling = {_spelling(column): column for column in wanted}
    candidates = []
    for number, line in enumerate(islice(_lines(text), _HEADER_WITHIN_LINES), start=1):
        for separator in _SEPARATORS:
            cells = csv.reader([line[:_LONGEST_HEADER]], delimiter=separator, skipinitialspace=True)
            titles = [cell.strip() for cell in next(cells)]
            columns = [by_spelling.get(_spelling(title)) for title in titles]
            candidates.append(_Header(number, separator, titles, columns))
    best = max(candidates, key=lambda header: len(header.found))
    if "\0" in ("".join(best.titles) if best.found else text):
        raise ImportRefused(
            Problem(
                "The file has NUL bytes, so it is binary or in another encoding. Save it as CSV, "
                "or name the encoding, such as --encoding utf-16-le."
            )
        )
    return best


def _check_header(header: _Header, required: Sequence[str]) -> None:
    if not header.found:
        raise ImportRefused(
            Problem(
                f"The first {_HEADER_WITHIN_LINES} lines have no header. It names the columns "
                f"{', '.join(required)}, separated by commas, semicolons, tabs or bars."
            )
        )
    causes = [f"the header has no column {name}." for name in required if name not in header.found]
    causes += [
        f"the header has the column {name} more than once."
        for name in sorted(header.found)
        if header.columns.count(name) > 1
    ]
    if causes:
        raise ImportRefused(*(Problem(cause, header.line) for cause in causes))
