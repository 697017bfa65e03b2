import docx
import pytest
from PIL import Image
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import Image as Figure
from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate, Spacer, Table

from analyst.tools.errors import ToolError
from analyst.tools.readers import image, markdown, pdf, text, word
from analyst.tools.readers.parts import Grid, Scan, Text
from analyst.tools.readers.passages import LONGEST_PASSAGE

STYLE = getSampleStyleSheet()["BodyText"]
RULED = [("GRID", (0, 0), (-1, -1), 0.5, "black")]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file"


def parts(reader, path, kind):
    return [part for part in reader.read(path, path.name, path.parent) if isinstance(part, kind)]


def passages(reader, path):
    (document,) = parts(reader, path, Text)
    assert all(passage.text in document.text for passage in document.passages)
    return [(passage.heading, passage.page, passage.text) for passage in document.passages]


def test_markdown(path):
    path.write_bytes(
        b"---\r\ntitle: Fees\r\n---\r\n# Fees\r\nBoats pay *daily*.\r\n\r\n```\r\n# not a heading\r\n```\r\n"
        b"## Rates\r\n| Kind | Fee |\r\n|---|--:|\r\n"
        b"| [Ferry](x) \\| tug | **4**<sup>a</sup> |\r\n| a_b_c | 2*3*4 |\r\n"
    )
    (grid,) = parts(markdown, path, Grid)
    assert (grid.caption, grid.rows) == ("Rates", [["Kind", "Fee"], ["Ferry | tug", "4"], ["a_b_c", "2*3*4"]])
    found = passages(markdown, path)
    assert found[1] == ("Fees", None, "Boats pay *daily*.")
    assert [heading for heading, _, _ in found] == ["", "Fees", "Fees", "Rates"]


def test_a_markdown_row_that_is_too_long_is_reported():
    (grid,) = markdown.tables("| a | b |\n|---|---|\n| 1 | 2 | 3 |")
    assert "line 3 has more cells" in grid.notes[0].text


def test_plain_text_keeps_headings_and_pages_and_cuts_long_paragraphs_at_sentences(path):
    path.write_text("Fees\n====\n\nBoats pay daily.\fOPENING HOURS\n\n" + "The gate is open all day. " * 200)
    found = passages(text, path)
    assert ("Fees", 1, "Boats pay daily.") in found
    long = [passage for heading, page, passage in found if (heading, page) == ("OPENING HOURS", 2)][1:]
    assert all(passage.endswith("day.") and len(passage) <= LONGEST_PASSAGE for passage in long)
    assert sum(passage.count("gate") for passage in long) == 200


def test_word(path):
    document = docx.Document()
    document.add_heading("Fees", 1)
    document.add_paragraph("Boats pay daily.").add_run(" Draft.").font.hidden = True
    table = document.add_table(3, 3)
    for row, texts in zip(table.rows, [("Port", "Kind", "Fee"), ("Alta", "Tug", "4"), ("", "Free", "")], strict=True):
        for cell, value in zip(row.cells, texts, strict=True):
            cell.text = value
    table.cell(1, 0).merge(table.cell(2, 0))
    table.cell(2, 1).merge(table.cell(2, 2))
    table.cell(1, 2).paragraphs[0].add_run("1").font.superscript = True
    document.save(path)
    (grid,) = parts(word, path, Grid)
    assert grid.caption == "Fees"
    assert grid.rows == [["Port", "Kind", "Fee"], ["Alta", "Tug", "4"], ["Alta", "Free", "Free"]]
    assert passages(word, path)[0] == ("Fees", None, "Boats pay daily.")


def write_pdf(path, *story, **options):
    def number(canvas, document):
        canvas.drawString(280, 30, f"Page {document.page}")

    SimpleDocTemplate(str(path), **options).build(list(story), onFirstPage=number, onLaterPages=number)


def test_pdf_text_is_in_paragraphs_with_page_numbers(path):
    long = "Boats pay a fee for each day at the pier. " * 6
    write_pdf(
        path,
        Paragraph(long, STYLE),
        Spacer(1, 6),
        Paragraph("Tugs are free.", STYLE),
        PageBreak(),
        Paragraph("Bye.", STYLE),
    )
    found = [(page, " ".join(passage.split())) for _, page, passage in passages(pdf, path) if "Page" not in passage]
    assert found == [(1, long.strip()), (1, "Tugs are free."), (2, "Bye.")]
    assert parts(pdf, path, Grid) == []


@pytest.mark.parametrize("repeat", [0, 1])
@pytest.mark.parametrize("style", [RULED, [("ALIGN", (1, 0), (-1, -1), "RIGHT")]], ids=["ruled", "aligned"])
def test_a_pdf_table_that_runs_over_pages_is_joined(path, style, repeat):
    rows = [
        ["Port name", "Ships", "Fee"],
        *([f"North Pier {n}", "" if n == 5 else str(n), f"{n * 99:,}.50"] for n in range(45)),
    ]
    other = [["Crew", "Age", "Pay"], ["Ida", "31", "5"], ["Per", "44", "6"]]
    write_pdf(
        path,
        Paragraph("Traffic", STYLE),
        Table(rows, style=style, repeatRows=repeat),
        PageBreak(),
        Table(other, style=style),
    )
    grids = parts(pdf, path, Grid)
    assert [grid.rows for grid in grids] == [rows, other]
    assert grids[0].caption == "Traffic (page 1)"


def test_merged_pdf_cells_are_filled_in(path):
    write_pdf(path, Table([["Port", "Fee"], ["Alta", "1"], ["", "2"]], style=[*RULED, ("SPAN", (0, 1), (0, 2))]))
    assert parts(pdf, path, Grid)[0].rows == [["Port", "Fee"], ["Alta", "1"], ["Alta", "2"]]


def test_a_pdf_page_without_text_becomes_a_picture(path, tmp_path):
    Image.new("RGB", (60, 80), "navy").save(tmp_path / "scan.png")
    write_pdf(path, Paragraph("Cover.", STYLE), PageBreak(), Figure(str(tmp_path / "scan.png"), 430, 660))
    (scan,) = parts(pdf, path, Scan)
    assert scan.page == 2
    assert max(Image.open(scan.path).size) == image.LONGEST_SIDE


def test_an_encrypted_or_overlong_pdf_is_refused(path, monkeypatch):
    write_pdf(path, Paragraph("Secret.", STYLE), encrypt="password")
    with pytest.raises(ToolError, match="encrypted"):
        parts(pdf, path, Text)
    write_pdf(path, Paragraph("One.", STYLE), PageBreak(), Paragraph("Two.", STYLE))
    monkeypatch.setattr(pdf, "MAX_PAGES", 1)
    with pytest.raises(ToolError, match="has 2 pages"):
        parts(pdf, path, Text)


@pytest.mark.parametrize(
    ("reader", "start"), [(pdf, b"%PDF-1.7\n"), (word, b"PK\x03\x04"), (image, b"\x89PNG\r\n\x1a\n")]
)
def test_a_damaged_file_says_so(path, reader, start):
    path.write_bytes(start + b"nonsense" * 20)
    with pytest.raises(ToolError, match="damaged"):
        parts(reader, path, object)


@pytest.mark.parametrize("format", ["PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF"])
def test_images_are_scaled_down(path, format):
    Image.new("RGB", (3136, 100), "red").save(path, format)
    (scan,) = parts(image, path, Scan)
    with Image.open(scan.path) as picture:
        assert (picture.size, Image.MIME[picture.format]) == ((1568, 50), scan.mime)
        assert picture.getpixel((9, 9))[0] > 240


def test_images_are_turned_upright_and_put_on_white(path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGBA", (40, 10), (0, 0, 0, 0)).save(path, "PNG", exif=exif)
    with Image.open(parts(image, path, Scan)[0].path) as picture:
        assert (picture.size, picture.getpixel((0, 0))) == ((10, 40), (255, 255, 255))


def test_each_page_of_a_tiff_is_a_picture(path):
    Image.new("1", (9, 9)).save(path, "TIFF", save_all=True, append_images=[Image.new("1", (9, 9))])
    assert [scan.page for scan in parts(image, path, Scan)] == [1, 2]


def test_a_pixel_bomb_is_refused(path):
    Image.new("1", (11_000, 11_000)).save(path, "PNG", compress_level=1)
    with pytest.raises(ToolError, match="megapixels"):
        parts(image, path, Scan)
