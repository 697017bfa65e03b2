"""A server's catalog and samples as a run's tables."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from analyst.tools.catalog import Column, Link, Note, Table
from analyst.tools.database.scans import Relation, Sample
from analyst.tools.readers.naming import Names, slug


def name_relations(relations: Sequence[Relation], database: str, taken: Collection[str]) -> list[str]:
    """Its own name for each that is first to want a free one. The others get their schema, or `database`, in front."""
    used = {name.lower() for name in taken}
    own: dict[str, Relation] = {}
    for relation in relations:
        if slug(relation.name) not in used:
            own.setdefault(slug(relation.name), relation)
    others = Names([*used, *own])
    return [
        name
        if own.get(name := slug(relation.name)) is relation
        else others.claim(f"{slug(database if relation.schema == relations[0].schema else relation.schema)}_{name}")
        for relation in relations
    ]


def spellings_of(relations: Mapping[str, Relation]) -> dict[str, str]:
    """What the server calls each table, with and without its schema. One that could mean two tables is left out."""
    meant: dict[str, list[str]] = {}
    for name, relation in relations.items():
        for spelling in (relation.name, f"{relation.schema}.{relation.name}"):
            meant.setdefault(spelling.lower(), []).append(name)
    return {other: names[0] for other, names in meant.items() if len(names) == 1 and other not in relations}


def settle_decimals(relation: Relation, measured: Table) -> None:
    """A decimal that declares no scale gets its sample's."""
    for at, (field, column) in enumerate(zip(relation.fields, measured.columns, strict=True)):
        if field.any_scale and column.type.startswith("DECIMAL"):
            relation.fields[at] = replace(field, type=column.type)


def table_of(
    name: str, relations: Mapping[str, Relation], source: str, sample: Sample | None, measured: Table | None
) -> Table:
    relation = relations[name]
    if sample and measured and sample.whole:
        table = measured
    else:
        columns = [Column(name=field.name, type=field.type) for field in relation.fields]
        table = Table(name=name, source=source, rows=relation.rows or 0, rows_estimated=True, columns=columns)
        if sample and measured:
            _add_sample(table, sample, measured)
        for column in columns:
            column.values_cut = column.kind == "text"
    table.source, table.origin, table.path, table.caption = source, "database", None, relation.comment
    for column, field in zip(table.columns, relation.fields, strict=True):
        column.comment = field.comment
    in_schema = source.lower().startswith("postgres") and relation.schema != "public"
    if relation.view or in_schema:
        place = f" in the schema {relation.schema}" * in_schema
        table.notes.append(Note(text=f"A {'view' if relation.view else 'table'}{place}."))
    if not relation.readable:
        table.notes.append(Note(level="warning", text="The database user has no right to read this table."))
    visible = {field.name for field in relation.fields}
    table.primary_key = relation.primary_key if visible.issuperset(relation.primary_key) else []
    table.links = [
        Link(columns=key.columns, table=other, to=key.to, declared=True)
        for key in relation.foreign_keys
        for other, found in relations.items()
        if (found.schema, found.name) == (key.schema, key.table) and visible.issuperset(key.columns)
    ]
    return table


def _add_sample(table: Table, sample: Sample, measured: Table) -> None:
    """Only what is true of the whole table: a sample's range, nulls and keys are not."""
    table.rows = max(table.rows, measured.rows) if sample.counted is None else sample.counted
    table.rows_estimated, table.sample = sample.counted is None, measured.sample
    for column, seen in zip(table.columns, measured.columns, strict=True):
        column.values, column.matches = seen.values, seen.matches
        column.min, column.max = (end or None for end in sample.ranges.get(column.name, ("", "")))
    table.notes.append(Note(text=f"Listed values are from a sample of {measured.rows:,} rows. Queries read every row."))
