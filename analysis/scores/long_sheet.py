"""A worksheet that writes ordinary rows several times as fast as XlsxWriter, which goes through them cell by cell."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from xlsxwriter.format import Format
from xlsxwriter.utility import xl_col_to_name
from xlsxwriter.worksheet import Worksheet

LARGEST_EXACT_NUMBER = 10**15
"""Excel keeps only 15 digits of a whole number."""

_LONGEST_TEXT = 32_767


class LongSheet(Worksheet):
    """For XlsxWriter's `constant_memory` mode, in which each finished row is added to a file of XML."""

    def append_plain_row(self, row: int, cells: Sequence[Any], text_format: Format) -> bool:
        """Writes a row of numbers and of words that need no escaping. For any other it returns False."""
        line, style = str(row + 1), text_format._get_xf_index()
        written = [f'<row r="{line}">']
        for column, value in zip(_column_names(len(cells)), cells, strict=True):
            kind = type(value)
            if (kind is float or kind is int) and -LARGEST_EXACT_NUMBER < value < LARGEST_EXACT_NUMBER:
                written.append(f'<c r="{column}{line}"><v>{value:.16G}</v></c>')
            elif kind is str and len(value) <= _LONGEST_TEXT and (value.isalnum() or _is_plain_phrase(value)):
                written.append(f'<c r="{column}{line}" s="{style}" t="inlineStr"><is><t>{value}</t></is></c>')
            elif value is not None and value != "":
                return False
        if len(written) > 1:
            if self.table:  # The last row that XlsxWriter was given is still waiting to be written.
                self._write_single_row(row)
            self._check_dimensions(row, 0)
            self._check_dimensions(row, len(cells) - 1)
            self.fh.write("".join(written) + "</row>")  # pyright: ignore[reportOptionalMemberAccess]
        return True


def _is_plain_phrase(text: str) -> bool:
    """Excel reads `_x000D_` as an escape, and drops spaces at the ends of a text that is not marked."""
    return text.isprintable() and "" != text == text.strip() and not any(mark in text for mark in ("&", "<", ">", "_x"))


@cache
def _column_names(count: int) -> list[str]:
    return [xl_col_to_name(column) for column in range(count)]
