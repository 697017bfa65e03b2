"""What a table reaches through its keys: the name of each thing that its rows point to, and that thing's attributes."""

from dataclasses import dataclass, replace

from analyst.agent.planners.builtin.fields import Field
from analyst.agent.planners.builtin.query import identifier
from analyst.tools.catalog import Catalog, Table

_MOST_HOPS = 3


@dataclass(frozen=True)
class Join:
    """One step from many rows to one."""

    source: Table
    column: str
    target: Table
    to: str
    hops: int

    @property
    def sql(self) -> str:
        source, target = identifier(self.source.name), identifier(self.target.name)
        return f"LEFT JOIN {target} ON {source}.{identifier(self.column)} = {target}.{identifier(self.to)}"


def is_on_page(table: Table) -> bool:
    """A page's tables have made-up names, and no keys between them."""
    return table.source.startswith(("http://", "https://"))


def find_joins(table: Table, catalog: Catalog) -> list[Join]:
    """Nearest first. A table that is reached in two ways, as by an origin and a destination, is left out."""
    joins: list[Join] = []
    seen, sources = {table.name}, [table]
    for hops in range(1, _MOST_HOPS + 1):
        steps = [
            Join(source, link.columns[0], target, link.to[0], hops)
            for source in sources
            for link in source.links
            if len(link.columns) == 1
            and not is_on_page(source)
            and (target := catalog.table(link.table))
            and target.name not in seen
        ]
        targets = [step.target.name for step in steps]
        named = [step.target.name for step in steps if step.column == step.to]
        # Of several keys to one table, only one that has the name of that table's key can be told from the rest.
        steps = [step for step in steps if (named if step.column == step.to else targets).count(step.target.name) == 1]
        joins, seen, sources = joins + steps, seen | set(targets), [step.target for step in steps]
    kept = {table.name}
    for join in joins:
        others = (each.target for each in joins if each.hops >= join.hops and each.target is not join.target)
        rivalled = join.hops > 1 and any(link.table == join.target.name for each in others for link in each.links)
        kept |= {join.target.name} if join.source.name in kept and not rivalled else set()
    return [join for join in joins if join.target.name in kept]


def reached(field: Field, join: Join, noun: tuple[str, ...], key: Field | None = None) -> Field:
    """A field of the joined table, as the rows see it. With `key`, it is the name of the thing itself."""
    words = noun if key else (*noun, *(word for word in field.words if word not in noun))
    text = " ".join(noun) if key else f"{' '.join(noun)}'s {field.text}"
    return replace(
        field,
        expression=replace(field.expression, text=text),
        words=words,
        unique=False,
        points=False,
        rows_each=key.rows_each if key else field.rows_each,
        hops=join.hops,
        key=key,
        unused=key is not None and (key.column.distinct or 0) < join.target.rows,
    )
