"""One report model, and a writer for each format. The writers run in workers, and treat all text as text."""

FORMATS = {
    "html": "text/html; charset=utf-8",
    "pdf": "application/pdf",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "ipynb": "application/x-ipynb+json",
}
"""The media type of each. The module of the same name has its `write(report) -> bytes`."""
