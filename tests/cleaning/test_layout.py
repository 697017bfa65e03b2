"""Titles, headers, totals and footers."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analyst.tools.cleaning.headers import distinct_names
from analyst.tools.cleaning.layout import find_tables
from tests.support.reading import column, names, notes, query, read, read_table


def layout(text):
    [sheet] = find_tables([line.split(",") for line in text.split("/")])
    return ",".join(distinct_names(sheet.names)), "/".join(",".join(row.cells) for row in sheet.body())


@pytest.mark.parametrize(
    ("text", "header", "body"),
    [
        ("Stock report//item,n/nut,4/bolt,6///Source: the depot", "item,n", "nut,4/bolt,6"),
        ("Stock,,/Printed:,2024-01-02,/,,/item,n,m/nut,4,1/bolt,6,2", "item,n,m", "nut,4,1/bolt,6,2"),
        ("# made by a script/item,n/nut,4/bolt,6/(2 rows)", "item,n", "nut,4/bolt,6"),
        ("a,a,,A/1,2,3,4", "a,a_2,column3,A_3", "1,2,3,4"),
        (",n/nut,4/bolt,6", "column1,n", "nut,4/bolt,6"),
        (",2023,,2024,/shop,in,out,in,out/x,1,2,3,4/y,5,6,7,8", "shop,2023 in,2023 out,2024 in,2024 out", None),
        ("shop,Sales,Sales/shop,Q1,Q2/x,1,2/y,3,4", "shop,Sales Q1,Sales Q2", "x,1,2/y,3,4"),
        ("item,mass,n/,kg,-/nut,4,1/bolt,6,2", "item,mass kg,n", "nut,4,1/bolt,6,2"),
        ("land,2019,2020/x,1.5,2/y,3,4", "land,2019,2020", "x,1.5,2/y,3,4"),
        ("nut,4/bolt,6/pin,9", "column1,column2", "nut,4/bolt,6/pin,9"),
        ("a,b/r1,1,2/r2,3,4", "a,b,column3", "r1,1,2/r2,3,4"),
        ("item,n/nut,4/item,n/bolt,6", "item,n", "nut,4/bolt,6"),
        ("item,n/nut,4//bolt,6/pin,", "item,n", "nut,4/bolt,6/pin,"),
        ("name,town/Ann,Oslo/Bo,/Cy,", "name,town", "Ann,Oslo/Bo,/Cy,"),
        ("firm,n/a,10/b,20/Total,30/Average,15", "firm,n", "a,10/b,20"),
        ("firm,n/Total,30/a,10/b,20", "firm,n", "a,10/b,20"),
        ("firm,n/a,10/b,20/c,5/,35", "firm,n", "a,10/b,20/c,5"),
        ("firm,n/a,1/b,2/East total,3/c,4/d,5/West total,9/Total,12", "firm,n", "a,1/b,2/c,4/d,5"),
        ("area,shop,n/E,a,1/E,b,2/E,Total,3/W,c,4/W,Total,4/Total,,7", "area,shop,n", "E,a,1/E,b,2/W,c,4"),
        ("firm,n/a,10/b,25/Average,18", "firm,n", "a,10/b,25"),
        ("firm,n,m/a,1,2/b,3,4/All,4,6", "firm,n,m", "a,1,2/b,3,4"),
        ("year,n,rank/2001,10,5/2002,20,9/2003,40,2/Career,70,6", "year,n,rank", "2001,10,5/2002,20,9/2003,40,2"),
        ("shop,n,m/a,1,2/b,3,4/All shops,4,6", "shop,n,m", "a,1,2/b,3,4"),
        ("area,n/All areas,30/a,10/b,20", "area,n", "a,10/b,20"),
        ("month,n/May,10/June,20/YTD,30", "month,n", "May,10/June,20"),
        ("item,n/----,-/nut,4/bolt,6//(2 rows affected)//Completion time: 10:02", "item,n", "nut,4/bolt,6"),
        ("item,n/-----+---/nut,4/bolt,6/(2 rows)", "item,n", "nut,4/bolt,6"),
        ("2019,2020,2021/1950,2000,2010/1990,1980,2030", "2019,2020,2021", "1950,2000,2010/1990,1980,2030"),
        ("0,1/1.5,2/3,4.5", "0,1", "1.5,2/3,4.5"),
        ("firm,n/Shell,10/BP,20/Total,17", "firm,n", "Shell,10/BP,20/Total,17"),
        ("firm,n/Shell,10/BP,20/Total,30/Eni,5", "firm,n", "Shell,10/BP,20/Total,30/Eni,5"),
    ],
)
def test_layouts(text, header, body):
    found = layout(text)
    assert found == (header, body or found[1])


@pytest.mark.parametrize(
    "text",
    [
        "q1,q2,q3/all good,all good,all good/yes,no,yes/no,no,no",
        "id,note/1,ok/2,fine/X9,",
        "sku,n/A1,3/A2,4/A very long name for a product,",
        "id,status,paid/1,Repair,100/2,Total loss,100/3,Repair,50/4,Total loss,50",
        "code,rate/USD,1.0/EUR,1.1//GBP,soon/JPY,4",
        "name,,paid/Ann,x,pending/Bo,y,5/Cy,z,6",
        "id,name,n/1,a,10/2,b,20/3,c,30/,d,60",
        "id,n,m/1,10,5/2,20,1/3,30,2/,7,8",
        "item,n,m/nut,1,2/bolt,3,4/Source code,5,",
        "rating,n/Good,10/Poor,20/Average,12",
        "team,won,lost/Owls,1,5/Hawks,2,3/All Stars,3,1",
        "a,b/--,--/1,2",
        "measure,n/min,1/max,3/mean,2",
        "word,count/the,5/count,3/word,2",
        "source,target/source,a/a,target",
    ],
)
def test_odd_rows_of_data_are_kept(text):
    assert layout(text)[1] == text.partition("/")[2].replace("//", "/")


@pytest.mark.parametrize("text", ["Ann,Bo/Bo,Cy/Cy,Di", "Ann,Bo/Ann,Cy/Ann,Di", "0,1/0,2/1,2"])
def test_pairs_without_a_header_keep_their_first(text):
    assert layout(text) == ("column1,column2", text)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('"mass","n"\n"nut",1,200\n"bolt",2,300\n', "one cell more than the header"),
        ("id,n\n1,10\n2,20\n3,30\n,60\n", "without a label"),
        ("item,n\na,10\nb,20\nMean,15\n", "averages"),
        ("film,n\na,10\nb,20\nTotal Eclipse,30\n", "Total Eclipse"),
    ],
)
def test_a_guess_about_rows_is_reported(tmp_path, text, said):
    assert said in notes(read_table(tmp_path, text), "assumption")


def test_a_total_is_set_aside_and_stays_reachable(tmp_path):
    table = read_table(tmp_path, "item,n\na,10\nb,20\nTotal,30\n")
    assert query(table, "SELECT sum(n) FROM t") == [(30,)]
    assert "1 total row set aside" in notes(table)
    assert query(table, raw=True) == [("a", "10"), ("b", "20"), ("Total", "30")]


def test_labels_on_a_group_s_first_row_only_are_warned_of(tmp_path):
    table = read_table(tmp_path, "area,shop,n\nEast,a,1\n,b,2\nWest,c,3\n,d,9\n")
    assert column(table, "area") == ["East", None, "West", None] and "label above" in notes(table, "warning")


@pytest.mark.parametrize("label", ["Total", "Total cost"])
def test_a_total_that_does_not_add_up_is_kept_with_a_warning(tmp_path, label):
    table = read_table(tmp_path, f"item,n\na,10\nb,20\n{label},45\n")
    assert table.rows == 3
    assert "not the sum" in notes(table, "warning")


def test_ragged_rows_lose_nothing(tmp_path):
    table = read_table(tmp_path, "a,b,c\n1,2,3\n4,5\n6,7,8,9\n1,1,1\n")
    assert query(table) == [(1, 2, 3, None), (4, 5, None, None), (6, 7, 8, 9), (1, 1, 1, None)]
    assert "more cells than the header" in notes(table, "warning")


def test_stacked_tables_are_parted(tmp_path):
    catalog = read(tmp_path, "two.csv", "item,n\nnut,4\nbolt,6\n\nStaff\nname,age\nAnn,31\n")
    assert [(table.name, names(table), table.rows) for table in catalog.tables] == [
        ("two_table1", ["item", "n"], 2),
        ("two_table2", ["name", "age"], 1),
    ]


def test_names_like_those_that_cleaning_uses_inside(tmp_path):
    table = read_table(tmp_path, 'c1,c0,vc0,keep,"a""b",cell,n\n1,x,3,4,5,y,z\n')
    assert query(table) == [(1, "x", 3, 4, 5, "y", "z")]
    assert column(table, 'a"b') == [5]


seeded = settings(derandomize=True, max_examples=100, deadline=None)


@seeded
@given(st.lists(st.sampled_from(["", "a", "A", "a_2", "column1", "column2", "b"]), max_size=8))
def test_names_are_distinct_and_printed_ones_survive(printed):
    found = distinct_names(printed)
    assert len({name.lower() for name in found}) == len(printed) and all(found)
    assert all(
        name == was
        for name, was in zip(found, printed, strict=True)
        if was and str(printed).lower().count(f"'{was.lower()}'") == 1
    )


@seeded
@given(
    width=st.integers(2, 6),
    figures=st.lists(st.integers(1, 999), min_size=2, max_size=9),
    above=st.lists(st.sampled_from(["", "Quarterly report", "Prepared for the board"]), max_size=4),
    below=st.sampled_from([[], [""], ["", "Figures are provisional"], ["Source: our survey"]]),
    padded=st.booleans(),
    total=st.booleans(),
)
def test_the_table_is_found_whatever_surrounds_it(width, figures, above, below, padded, total):
    header = ["name", *(f"m{at}" for at in range(1, width))]
    body = [[f"row{at}", *[str(figure)] * (width - 1)] for at, figure in enumerate(figures)]
    totals = [["Total", *[str(sum(figures))] * (width - 1)]] * total
    above, below = ([[line, *[""] * (width - 1) * padded] for line in lines] for lines in (above, below))
    [sheet] = find_tables([*above, header, *body, *totals, *below])
    assert (sheet.names, [row.cells for row in sheet.body()]) == (header, body)
