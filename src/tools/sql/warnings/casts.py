"""Cells that TRY_CAST or try_strptime turned to NULL, and so left out of the answer without a word."""

from collections.abc import Iterator

from sqlglot import exp

from analyst.tools.results import Doubt
from analyst.tools.sql.warnings.probe import Probe, all_of, conditions, from_clause, own, shown, text


def unparsed_cells(select: exp.Select, probe: Probe) -> Iterator[Doubt]:
    # A condition on the parsed value would hide the very rows that are looked for.
    parsed = {item.alias.lower() for item in select.selects if _attempts(item)}
    kept = [
        condition
        for condition in conditions(select)
        if not _attempts(condition) and not any(c.name.lower() in parsed for c in condition.find_all(exp.Column))
    ]
    seen = set()
    for attempt in own(select, exp.Func):
        cell = _input(attempt)
        if cell is None or not cell.find(exp.Column) or _is_handled(attempt):
            continue
        # coalesce() of several formats fails only where they all do.
        fallbacks = attempt.find_ancestor(exp.Coalesce, exp.AggFunc, exp.Select)
        tries = _attempts(fallbacks) if isinstance(fallbacks, exp.Coalesce) else [attempt]
        failed = all_of([*kept, f"trim(({text(cell)})::VARCHAR) <> ''", *(f"{text(each)} IS NULL" for each in tries)])
        if failed in seen:
            continue
        seen.add(failed)
        found = probe.rows(f"SELECT count(*), min({text(cell)}) {from_clause(select)} WHERE {failed}", select)
        if found and found[0][0]:
            count, example = found[0]
            name = next(cell.find_all(exp.Column)).name
            cells = "1 cell" if count == 1 else f"{count:,} cells"
            yield Doubt(f"{cells} of {name} would not parse and became NULL.", f"One is {shown(example)}.")


def _input(node: exp.Expr) -> exp.Expr | None:
    """What the node parses, if it is a conversion that gives NULL on failure."""
    match node:
        case exp.TryCast(this=exp.Expr() as cell) if _input(cell) is None:
            return cell
        case exp.StrToTime(this=exp.Expr() as cell) if node.args.get("safe"):
            return cell
        case exp.Anonymous(expressions=[exp.Expr() as cell, *_]) if node.name.lower() == "try_strptime":
            return cell
    return None


def _attempts(node: exp.Expr) -> list[exp.Expr]:
    return [part for part in node.find_all(exp.Func) if _input(part) is not None]


def _is_handled(attempt: exp.Expr) -> bool:
    """The query looks for the failures itself, or parses only the rows that a CASE has picked."""
    if isinstance(attempt.parent, exp.Is):
        return not (attempt.parent.args.get("negate") or isinstance(attempt.parent.parent, exp.Not))
    node = attempt
    while node.parent is not None and not isinstance(node, exp.Select):
        if isinstance(node.parent, exp.If | exp.Case) and node.arg_key in ("true", "false", "default"):
            return True
        node = node.parent
    return False
