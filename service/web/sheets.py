"""Lists the sheets of an uploaded workbook."""

from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ...gold.tables.workbook import SIGNATURES


def sheet_names(path: Path, *, hidden_too: bool = False) -> list[str]:
    """There are none in a file that is not a workbook, or that cannot be opened as one."""
    with path.open("rb") as file:
        if not file.read(8).startswith(SIGNATURES):
            return []
        file.seek(0)
        try:
            sheets = CalamineWorkbook.from_filelike(file).sheets_metadata
        except CalamineError:
            return []
    tables = [sheet for sheet in sheets if sheet.typ == SheetTypeEnum.WorkSheet]
    return [sheet.name for sheet in tables if hidden_too or sheet.visible == SheetVisibleEnum.Visible]
