"""The page that lists every `report.html` in an output folder."""

from pathlib import Path

from bss_cli.errors import UsageError
from bss_cli.io.files import write_text
from bss_cli.io.layout import PAGE
from bss_cli.io.reports.as_html import index_html
from bss_cli.io.results import read_report

INDEX = "index.html"
SIGNATURE = "\n<!-- bss writes this index again after each batch. -->\n"


def refuse_foreign_index(output: Path) -> None:
    path = output / INDEX
    if path.exists() and not (path.is_file() and path.read_bytes().endswith(SIGNATURE.encode())):
        raise UsageError(f"{path} was not written by a separation, so it stays; choose another --output")


def write_index(output: Path) -> Path:
    """It lists the pages of earlier batches too, so replacing it loses nothing."""
    folders = sorted(page.parent for page in output.rglob(PAGE))
    reports = {folder.relative_to(output).as_posix(): report for folder in folders if (report := read_report(folder))}
    write_text(output / INDEX, index_html(reports) + SIGNATURE)
    return output / INDEX
