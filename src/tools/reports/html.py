"""A report as one HTML file, with no script and nothing to fetch."""

import base64
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from analyst.tools.reports.model import Report
from analyst.tools.reports.pages import printable

MOST_ROWS, MOST_COLUMNS = 200, 30


def write(report: Report) -> bytes:
    jinja = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    jinja.filters["base64"] = lambda data: base64.b64encode(data).decode()
    template = jinja.from_string(Path(__file__).with_name("report.html.jinja").read_text(encoding="utf-8"))
    return template.render(printable(report, MOST_ROWS, MOST_COLUMNS)).encode(errors="replace")
