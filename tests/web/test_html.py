import pytest

from analyst.tools.errors import ToolError
from analyst.tools.readers import html
from analyst.tools.readers.parts import Grid, Text


@pytest.fixture
def read(tmp_path):
    def read(markup, kind=Grid):
        path = tmp_path / "page.html"
        path.write_bytes(markup.encode() if isinstance(markup, str) else markup)
        return [part for part in html.read(path, "https://shop.example/list/", tmp_path) if isinstance(part, kind)]

    return read


def table(*rows, attributes=""):
    """Rows of cells parted by `|`. The first row is the header."""
    lines = ["".join(f"<{'td' if at else 'th'}>{cell}" for cell in row.split("|")) for at, row in enumerate(rows)]
    return f"<table {attributes}><tr>{'<tr>'.join(lines)}</table>"


@pytest.mark.parametrize(
    ("cell", "shown"),
    [
        ("7<sup>AB2</sup>", "7"),
        ("<sup>C4</sup>$1,500,200", "$1,500,200"),
        ("$1,500<sup>12</sup>", "$1,500"),
        ("Oslo<sup>2</sup>", "Oslo"),
        ('Oslo<sup class="reference"><a href="#n">[3]</a></sup>', "Oslo"),
        ('<span style="display: none">0042</span>42', "42"),
        ('<span class="sortkey">Dahl, Ida</span>Ida Dahl', "Ida Dahl"),
        ('<div style="font-size:0"><i style="font-size:9px">7</i><i style="font-size:0">007</i></div>', "7"),
        ("12 km<sup>2</sup>", "12 km2"),
        ("21<sup>st</sup>", "21st"),
        ("3×10<sup>8</sup>", "3×10^8"),
        ("$19<sup>99</sup>", "$19.99"),
        ("2<sup>1</sup>⁄<sub>2</sub>", "2 1⁄2"),
        ("North<br>Pier", "North Pier"),
        ("100<br>200", "100; 200"),
        ("<ul><li>oak<li>ash</ul>", "oak; ash"),
        ('<img alt="Norway" src="n.png">', "Norway"),
        ('<img alt="Norway" src="n.png"> Oslo', "Oslo"),
        ("a&nbsp;&amp; <!-- c -->b<style>p{}</style><script>x</script>", "a & b"),
        ("<select><option>S<option selected>M</select>", "M"),
    ],
)
def test_a_cell_is_the_text_that_it_shows(read, cell, shown):
    assert read(table("k|v", f"a|{cell}"))[0].rows[1] == ["a", shown]


def test_spans_titles_sections_and_repeated_headers(read):
    header = "<tr><th rowspan=2>Port<th colspan=2>Ships<tr><th>In<th>Out"
    (grid,) = read(f"""<table><tr><th colspan=3>Traffic{header}<tr><td colspan=3>North
        <tr><td rowspan=2>Alta<td>1<td>2<tr><td colspan="2;">3{header}<tr><th colspan=3>South<tr><th>Bodo<td>5
        <tr><td colspan=3>Source: the harbour office</table>""")
    assert (grid.caption, grid.header_rows) == ("Traffic", 2)
    assert grid.rows == [
        ["Port", "Ships", "Ships", "Section"],
        ["Port", "In", "Out", "Section"],
        ["Alta", "1", "2", "North"],
        ["Alta", "3", "3", "North"],
        ["Bodo", "5", "", "South"],
    ]
    assert any("harbour office" in note.text for note in grid.notes)


def test_no_cell_is_lost_from_a_ragged_row(read):
    assert read(table("a|b", "1|2|3", "4"))[0].rows == [["a", "b", ""], ["1", "2", "3"], ["4", "", ""]]


def test_the_first_data_table_comes_first(read):
    legend = "<table><tr><th>Colour<th>Means<tr><td bgcolor=red>Red<td>Late<tr><td bgcolor=tan>Tan<td>Due</table>"
    box = '<table class="infobox"><tr><th>Opened<td>1901<tr><th>Berths<td>12</table>'
    data = table("Port|Ships", "Alta|1")
    grids = read(f"""<nav>{table("Home|Help", "a|b")}</nav>{box}{legend}<h2>Traffic</h2>
        <table><tr><td>Menu<td><div>{data}</div></table>{table("x|y", "a|b", attributes="class=navbox")}""")
    assert [grid.rows[0] for grid in grids] == [["Port", "Ships"], ["Opened", "1901"]]
    assert (grids[0].caption, grids[1].header_rows) == ("Traffic", 0)


def test_tables_that_are_built_in_other_ways(read):
    wanted = [["Port", "Ships"], ["Alta", "1"], ["Bodo", "2"]]
    parts = ["<th>Port<th>Ships", "<td>Alta<td>1", "<td>Bodo<td>2"]
    cells = (
        "".join(f"<i role={'cell' if at else 'columnheader'}>{c}</i>" for c in row) for at, row in enumerate(wanted)
    )
    for markup in (
        f"<table><tr>{parts[0]}</table><table><tr>{parts[1]}<tr>{parts[2]}</table>",
        "<table>" + "".join(f"<tr><td><table><tr>{part}</table>" for part in parts) + "</table>",
        "<div role=table>" + "".join(f"<div role=row>{row}</div>" for row in cells) + "</div>",
        f"<div hidden role=tablist><table><tr>{parts[0]}<tr>{parts[1]}<tr>{parts[2]}</table>",
        f"<body></body></html><table><tfoot><tr>{parts[2]}</tfoot><thead><tr>{parts[0]}<tbody><tr>{parts[1]}",
    ):
        assert [grid.rows for grid in read(markup)] == [wanted], markup


def test_pictured_medals_are_places(read):
    (grid,) = read(
        table("Place|Name", "<img alt='Gold medal'>|A", "<img alt='2nd.png'>|B", "<img alt=Bronze>|C", "4|D")
    )
    assert [row[0] for row in grid.rows[1:]] == ["1", "2", "3", "4"]


@pytest.mark.parametrize(("charset", "word"), [("koi8-r", "Порт"), ("shift_jis", "港"), ("iso-8859-1", "Café €")])
def test_a_declared_charset_is_used(tmp_path, charset, word):
    markup = f"<meta charset={charset}>" + table("k|v", f"{word}|1")
    for encoding in ("cp1252" if charset == "iso-8859-1" else charset, "utf-8", "utf-16"):
        (tmp_path / "page").write_bytes(markup.encode(encoding))
        assert next(html.grids(html.parse(tmp_path / "page"), "")).rows[1][0] == word


def test_spans_cannot_blow_up_a_small_page(read, monkeypatch):
    monkeypatch.setattr("analyst.tools.readers.html_tables.MAX_CELLS", 10_000)
    with pytest.raises(ToolError, match="more than 10,000 cells"):
        read("<table><tr><td colspan=999999 rowspan=0>x" + "<tr><td>y" * 100)


def test_cards_become_a_table_and_menus_do_not(read):
    def card(n):
        return f"""<div class="col-4"><article class="item {"new" * (n == 2)}"><h3>
            <a href="p{n}" title="Lamp number {n}">Lamp nu...</a></h3><p class="price">${n}.50</p>
            <p><b>Weight:</b> {n} kg</p>{"<span class=badge>Sale</span>" * (n == 3)}
            <div><a class="tag">desk</a> <a class="tag">t{n}</a></div><button>Buy</button></article></div>"""

    links = "<li><a href=/a>Home</a><li><a href=/b>Help</a><li><a href=/c>Jobs</a>"
    (grid,) = read(f"""<ul>{links}</ul><h2>Lamps</h2><div class=row>{card(1)}{card(2)}</div>
        <div class=row>{card(3)}{card(4)}</div><div class=row>{card(5)}</div><footer><ol>{links}</ol></footer>""")
    assert grid.caption == "Lamps"
    assert grid.rows[0] == ["title", "price", "Weight", "tag", "badge", "link"]
    assert grid.rows[3] == ["Lamp number 3", "$3.50", "3 kg", "desk; t3", "Sale", "https://shop.example/list/p3"]
    assert len(grid.rows) == 6


def test_lists_follow_real_tables(read):
    dishes = "".join(f"<li><span class=dish>{dish}</span> <span class=cost>4</span>" for dish in ("Soup", "Pie", "Tea"))
    grids = read(f"<ul class=menu>{dishes}</ul><ol start=4><li>Oak<li>Ash<li>Elm</ol>{table('a|b', '1|2')}")
    assert [grid.rows[:2] for grid in grids] == [
        [["a", "b"], ["1", "2"]],
        [["dish", "cost"], ["Soup", "4"]],
        [["position", "text"], ["4", "Oak"]],
    ]


def test_json_in_a_page_becomes_tables(read):
    grids = read("""<script type="application/ld+json">[{"@type": "Event", "name": "Fair", "offers": {"price": 1.250}},
        {"@type": "Event", "name": "Race", "offers": {"price": 3}}, {"@type": "BreadcrumbList",
        "itemListElement": [{"position": 1, "name": "Home"}, {"position": 2, "name": "Events"}]}]</script>
        <script>var ports = [{name: 'Ha\\'l "x"', ships: 2,}, /* more */ {name: "Bodo", ships: null},];
        const sums = [{a: 1 + 2, b: 1}, {a: f(), b: 2}];</script>
        <script type="application/json" id="state">{"page": {"rows": [["k", "n"], ["a", 1], ["b", 2]]}}</script>""")
    assert {grid.caption.split()[-1]: grid.rows for grid in grids} == {
        "Event": [["name", "offers.price"], ["Fair", "1.250"], ["Race", "3"]],
        "ports": [["name", "ships"], ['Ha\'l "x"', "2"], ["Bodo", ""]],
        "state.page.rows": [["k", "n"], ["a", "1"], ["b", "2"]],
    }
    assert all(grid.typed == {1} for grid in grids)


def test_the_main_text_keeps_its_headings(read):
    (text,) = read(
        """<title>t</title><nav>Home</nav><h1>Harbour</h1><p>It opened in <b>1901</b>.<sup>[1]</sup></p>
        <div><h2>Fees</h2>Boats pay <a href=x>daily</a>.<ul><li>Ferries pay less.</ul></div><footer>Legal</footer>""",
        Text,
    )
    assert [(passage.heading, passage.text) for passage in text.passages] == [
        ("Harbour", "It opened in 1901."),
        ("Fees", "Boats pay daily."),
        ("Fees", "Ferries pay less."),
    ]
    assert all(passage.text in text.text for passage in text.passages)


def test_deep_nesting_is_read_or_refused_with_the_cause(read):
    assert read("<font>" * 400 + table("a|b", "1|2") + "<p>End", Text)[0].text.endswith("End")
    with pytest.raises(ToolError, match="nested too deeply"):
        read("<div>" * 5000 + table("a|b", "1|2"))
