"""Write a workbook's sheets as CSV text. The tables for `sql` are found in its original bytes."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator
from datetime import datetime, time

from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from tools.core.phrases import join_phrases, phrase
from tools.documents.document import DAMAGED, ENCRYPTED, MAX_CHARACTERS, Document, UnreadableFile
from tools.documents.members import MAX_UNPACKED_BYTES
from tools.documents.office_package import Package, R, words
from tools.tables.reading.formulas import count_uncomputed

# A sheet's XML is about ten times as long as its values.
MAX_WORKBOOK_BYTES = 4 * MAX_UNPACKED_BYTES
TOO_MANY_CELLS = phrase(
    "A sheet spans over 100 million cells. Please delete any stray cell far from the rest."
)


def read_workbook(name: str, data: bytes) -> Document:
    package = Package(data) if data.startswith(b"PK") else None
    if package and sum(entry.file_size for entry in package.archive.infolist()) > MAX_WORKBOOK_BYTES:
        raise UnreadableFile(
            phrase(
                "It unpacks to over {limit} MB, which is my limit. Please send a part.",
                limit=MAX_WORKBOOK_BYTES // 2**20,
            )
        )
    try:
        text, notes = _sheets(CalamineWorkbook.from_filelike(io.BytesIO(data)))
    except PasswordError:
        raise UnreadableFile(ENCRYPTED) from None
    except CalamineError as error:
        raise UnreadableFile(TOO_MANY_CELLS if "Cell limit" in str(error) else DAMAGED) from None
    if package:
        if comments := list(_comments(package)):
            text += "\n[Comments]\n" + "\n".join(comments)
        if _has_uncalculated_formulas(package.archive):
            notes.append(
                phrase(
                    "Some formulas have no saved result and read as empty or 0. Saving it in Excel adds them."
                )
            )
    if not text.strip():
        raise UnreadableFile(join_phrases(" ", [phrase("It is empty."), *notes]))
    return Document(name, text.strip("\n") + "\n", extracted=True, table_source=data, notes=notes)


def _sheets(book: CalamineWorkbook) -> tuple[str, list[str]]:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for about in book.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet:
            continue
        if (sheet := book.get_sheet_by_name(about.name, load_merged_cells=False)).end is None:
            continue
        hidden = "" if about.visible == SheetVisibleEnum.Visible else ", hidden"
        text.write(f"\n[Sheet {about.name}{hidden}]\n")
        for number, row in enumerate(sheet.iter_rows()):
            if text.tell() > MAX_CHARACTERS:
                note = phrase(
                    "Its text ends after row {row:,} of the sheet {sheet}. "
                    "The rest can be read only with SQL.",
                    row=number,
                    sheet=about.name,
                )
                return text.getvalue(), [note]
            if row.count("") < len(row):
                writer.writerow(map(_format_cell, row))
    return text.getvalue(), []


def _format_cell(value: object) -> object:
    if type(value) is float:
        return f"{value:.15g}"  # Spreadsheets show no more, so 0.1 + 0.2 is 0.3.
    if type(value) is datetime and value.time() == time():
        return value.date()
    return value


def _comments(package: Package) -> Iterator[str]:
    links = package.links("xl/workbook.xml")
    for sheet in package.part("xl/workbook.xml").iter("{*}sheet"):
        for part in package.links(links.get(sheet.get(f"{R}id"), "")).values():
            if re.fullmatch(r"xl/comments.*\.xml", part):
                for comment in package.part(part).iter("{*}comment"):
                    yield f"{sheet.get('name')}!{comment.get('ref')}: {words(comment, '{*}text')}"


def _has_uncalculated_formulas(archive: zipfile.ZipFile) -> bool:
    """Tell whether a formula near the start of any sheet has no saved result."""
    for name in archive.namelist():
        if re.fullmatch(r"xl/worksheets/[^/]*\.xml", name):
            with archive.open(name) as sheet:
                if count_uncomputed(archive.read("xl/workbook.xml"), sheet.read(2**22)):
                    return True
    return False
