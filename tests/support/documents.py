"""A small invented library of documents, and builders for what a model would say about it."""

import hashlib

import pyarrow as pa
import pyarrow.parquet as pq

from analyst.tools.catalog import Catalog, Column, Document, Passage, Table

LIBRARY = {
    "docs/ferry.md": """# Ferry handbook

FH-1 Tickets

An adult ticket costs 12 euros. A child ticket costs 5 euros. Bicycles travel free, except in July.

FH-2 Crew

The night shift is led by Ines Roth. The handbook does not name the harbour master.

FH-3 Fleet

The Heron carries 240 passengers and was built in 1998. Life jackets are inspected every six months.""",
    "docs/notice.md": """# Winter notice

From 2031-11-01 the last crossing leaves at 21:30. Dogs aren’t allowed on the upper deck.

The cafe sells soup, bread and coffee.""",
    "docs/archived-timetable.md": """# Archived timetable

The last crossing leaves at 23:00.""",
}


def document(folder, source, text):
    path = folder / f"{source.replace('/', '_')}.txt"
    path.write_text(text, encoding="utf-8")
    heading, passages = "", []
    for block in text.split("\n\n"):
        if block.startswith("# "):
            heading = block[2:]
        else:
            passages.append(Passage(text=block, heading=heading))
    return Document(source=source, path=path, digest=hashlib.sha256(text.encode()).hexdigest(), passages=passages)


def table(folder, source, rows):
    name = source.partition(".")[0]
    pq.write_table(pa.Table.from_pylist(rows), folder / f"{name}.parquet")
    columns = [Column(name=key, type="VARCHAR" if isinstance(cell, str) else "BIGINT") for key, cell in rows[0].items()]
    sample = [[str(cell) for cell in row.values()] for row in rows[:3]]
    return Table(
        name=name, source=source, path=folder / f"{name}.parquet", rows=len(rows), columns=columns, sample=sample
    )


def library(folder, *tables, texts=LIBRARY):
    return Catalog(documents=[document(folder, *item) for item in texts.items()], tables=list(tables))


def finding(item, answer, *quotes, status="answered", missing=(), **extra):
    """Each quote is (source, words) or (source, words, section)."""
    cited = [dict(zip(("source", "words", "section"), (*quote, ""), strict=False)) for quote in quotes]
    extras = [{"name": name, "value": value} for name, value in extra.items()]
    return {"item": item, "quotes": cited, "status": status, "answer": answer, "missing": missing, "extra": extras}


def reply(*findings, layouts=()):
    return {"findings": findings, "layouts": layouts}
