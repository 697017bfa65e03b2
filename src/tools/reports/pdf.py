"""A report as a PDF. Typst reads it as JSON, so no text is ever Typst markup."""

import json
import shutil
import tempfile
from pathlib import Path

import typst

from analyst.tools.reports.model import Report
from analyst.tools.reports.pages import printable

MOST_ROWS, MOST_COLUMNS = 60, 12
# A confined worker cannot read fontconfig's own list of folders.
_FONT_FOLDERS = ["/usr/share/fonts", "/usr/local/share/fonts"]


def write(report: Report) -> bytes:
    fonts = typst.Fonts(font_paths=[folder for folder in _FONT_FOLDERS if Path(folder).is_dir()])
    with tempfile.TemporaryDirectory() as folder:

        def saved(png: bytes) -> str:
            with tempfile.NamedTemporaryFile(dir=folder, suffix=".png", delete=False) as file:
                file.write(png)
            return Path(file.name).name

        text = json.dumps(printable(report, MOST_ROWS, MOST_COLUMNS), default=saved, ensure_ascii=False)
        Path(folder, "report.json").write_bytes(text.encode(errors="replace"))
        template = shutil.copyfile(Path(__file__).with_name("report.typ"), f"{folder}/report.typ")
        inputs = {"missing": _without_font(text, fonts)}
        return typst.compile(template, root=folder, font_paths=fonts, sys_inputs=inputs, format="pdf")


def _without_font(text: str, fonts: typst.Fonts) -> str:
    """Some code points that would print as empty boxes, of which Typst says nothing."""
    unusual = {ord(character) for character in text if character.isalpha() and ord(character) > 0x4FF}
    for path in {font.path for font in fonts.fonts() if font.path}:
        if unusual:
            from matplotlib.ft2font import FT2Font

            has = FT2Font(path).get_char_index
            unusual = {code for code in unusual if not has(code)}
    return ", ".join(f"U+{code:04X}" for code in sorted(unusual)[:3])
