"""Questions about a table that is a list of edges. The measures are SQL, so they need no Python sandbox."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from analyst.agent.plan import IMAGE_TYPES, OutputType
from analyst.agent.planners.builtin import vocabulary
from analyst.agent.planners.builtin.drawing import read_looks
from analyst.agent.planners.builtin.fields import Field
from analyst.agent.planners.builtin.query import Misfit, Reading, Unclear, identifier, literal
from analyst.agent.planners.builtin.schema import Schema
from analyst.agent.planners.builtin.terms import Term, of_kind, without
from analyst.agent.planners.builtin.tokens import Token
from analyst.agent.planners.builtin.values import Values
from analyst.agent.planners.builtin.vocabulary import english, stems
from analyst.tools.charts.spec import ChartSpec

_SIGNS = frozenset({"network", "edge", "edges", "node", "nodes", "undirected", "directed", "vertices"})
_IDLE = ("filler", "pause", "and", "between", "network", "tail", "decor", "use")
_LOOKS = ("draw", "kind", "colour", "aim")


@dataclass(frozen=True)
class Network:
    schema: Schema
    source: Field
    target: Field
    directed: bool

    @classmethod
    def find(cls, schema: Schema, words: set[str]) -> "Network | None":
        """`words` are those of the whole request."""
        columns, spoken_of = (
            [field.key or field for field in schema.columns],
            bool(_SIGNS & (words | set(schema.title))),
        )
        ends = [
            [field for field in columns if field.is_about(end) and not field.is_time]
            for end in ("origin", "destination")
        ]
        pair = [found[0] for found in ends] if all(ends) else columns[:2] if spoken_of or len(columns) == 2 else []
        if len(pair) != 2 or pair[0].kind != pair[1].kind or not (spoken_of or len(columns) <= 3):
            return None
        shared = {value for value, _ in pair[0].column.values} & {value for value, _ in pair[1].column.values}
        if not all(ends) and not shared and not (spoken_of and len(columns) <= 3):
            return None
        return cls(schema, pair[0], pair[1], "directed" in words)

    def read(self, tokens: Sequence[Token], values: Values, wanted: OutputType | None) -> Reading:
        terms = without(self._link(tokens, values), *_IDLE, "answer")
        at = next(
            (at for at, term in enumerate(terms) if term.value == "places" and at and terms[at - 1].words.isdecimal()),
            0,
        )
        reading = self._read(without(terms[: at - 1] + terms[at:], "round") if at else terms, tokens[0].text, wanted)
        if not at or reading.type != "number":
            return reading
        places = int(terms[at - 1].words)
        return replace(reading, program=f"SELECT round(figure, {places}) FROM ({reading.program}) AS _(figure)")

    def _read(self, terms: list[Term], opening: str, wanted: OutputType | None) -> Reading:
        if wanted in IMAGE_TYPES or of_kind(terms, "draw", "kind"):
            return self._chart(terms)
        asks = {term.value for term in of_kind(terms, "ask")}
        terms = [term for term in without(terms, "ask") if term.value != "sum" or not of_kind(terms, "count")]
        if opening in ("is", "are", "does", "do"):
            raise Misfit
        if of_kind(terms, "path"):
            return self._path(terms, wanted)
        return self._whole(terms) or self._degree(terms, asks)

    def _link(self, tokens: Sequence[Token], values: Values) -> list[Term]:
        """Longest phrase first. A node's name beats a word of the same length if it is typed as in the table."""
        terms, at, words = [], 0, tuple(token.text for token in tokens)
        while at < len(tokens):
            found = [
                (size, 1 - rank, Term(*meaning, " ".join(words[at : at + size])))
                for rank, name in enumerate(("network", "grammar"))
                for size in range(1, min(5, len(words) - at) + 1)
                for meaning in vocabulary.grammar(name).get(words[at : at + size], [])[:1]
            ]
            for match in values.matches(tokens, at):
                if match.field in (self.source, self.target) and match.cost == 0:
                    as_typed = at and tokens[at].typed in match.values[0]
                    found.append((match.size, 2 if as_typed else -1, Term("name", match.values[0])))
            if tokens[at].kind == "number":
                found.append((1, 0, Term("name" if self.source.kind == "number" else "number", words[at], words[at])))
            elif stems(words[at : at + 1]) in english("light_verbs"):
                found.append((1, -2, Term("filler")))
            if not found:
                raise Misfit
            size, _, term = max(found, key=lambda entry: entry[:2])
            terms.append(term)
            at += size
        return terms

    def _reading(
        self, select: str, what: str, kind: OutputType = "number", chart: ChartSpec | None = None, more: str = ""
    ) -> Reading:
        a, b, table = self.source.sql, self.target.sql, identifier(self.schema.table.name)
        ends = f"{a} AS a, {b} AS b" if self.directed else f"least({a}, {b}) AS a, greatest({a}, {b}) AS b"
        views = {
            "_edges": f"SELECT DISTINCT {ends} FROM {table} WHERE {a} IS NOT NULL AND {b} IS NOT NULL",
            "_ends": "SELECT a AS node, b AS other, 1 AS leaves FROM _edges UNION ALL SELECT b, a, 0 FROM _edges",
            "_degrees": "SELECT node, count(*) AS degree, sum(1 - leaves) AS in_degree, sum(leaves) AS out_degree "
            "FROM _ends GROUP BY node",
        }
        needed = list(views)[: max(at for at, name in enumerate(views) if name in select + more) + 1]
        defined = ", ".join(f"{name} AS ({views[name]})" for name in needed)
        program = f"WITH {'RECURSIVE ' * bool(more)}{defined}{more} {select}"
        network = (
            f"{'a directed' if self.directed else 'an undirected'} network of {self.source.text} and {self.target.text}"
        )
        return Reading(
            program, f"{what}, with {self.schema.table.name} as {network} and repeated edges counted once.", kind, chart
        )

    def _whole(self, terms: list[Term]) -> Reading | None:
        match without(terms, "distinct"):
            case [Term("count"), Term("edge", "edge")] | [Term("edge", "edge"), Term("count")]:
                return self._reading("SELECT count(*) FROM _edges", "The number of edges", "integer")
            case [Term("count"), Term("node")] | [Term("node"), Term("count")]:
                return self._reading("SELECT count(*) FROM _degrees", "The number of nodes", "integer")
            case [Term("density")] | [Term("edge"), Term("density")]:
                edges = f"{1 if self.directed else 2} * (SELECT count(*) FROM _edges)"
                return self._reading(
                    f"SELECT {edges} / nullif(count(*) * (count(*) - 1), 0) FROM _degrees", "The density"
                )
            case [Term("count"), Term("whole", "components")] | [Term("whole", "components"), Term("count")]:
                spread = (
                    ", _roots(node, root) USING KEY (node) AS (SELECT node, node FROM _degrees UNION ALL "
                    "SELECT e.other, min(r.root) FROM _roots r JOIN _ends e ON e.node = r.node "
                    "JOIN recurring._roots known ON known.node = e.other WHERE r.root < known.root GROUP BY e.other)"
                )
                return self._reading(
                    "SELECT count(DISTINCT root) FROM _roots",
                    "The number of connected components, whatever the edges' direction",
                    "integer",
                    more=spread,
                )
        return None

    def _path(self, terms: list[Term], wanted: OutputType | None) -> Reading:
        names = [literal(term.value) for term in of_kind(terms, "name")]
        if len(names) != 2 or any(
            term.value not in ("min", "fewest") for term in without(terms, "path", "name", "count", "edge", "node")
        ):
            raise Misfit
        if (
            of_kind(terms, "count")
            and of_kind(terms, "node")
            and not of_kind(terms, "edge")
            and not any(term.value == "hops" for term in terms)
        ):
            raise Misfit
        in_hops = of_kind(terms, "count", "edge") or any(term.value == "hops" for term in terms)
        if not in_hops and any(
            field.is_measure for field in self.schema.columns if field not in (self.source, self.target)
        ):
            raise Unclear('the edges have weights, and only a path in hops can be measured: ask "how many hops"')
        if (
            not in_hops
            and all(term.words in ("shortest path", "shortest route") for term in of_kind(terms, "path"))
            and wanted not in ("number", "integer")
        ):
            raise Unclear('it could ask for the route or for its length: ask for "the length of the shortest path"')
        search = (
            f", _reached(node, hops) USING KEY (node) AS "
            f"(SELECT node, 0 FROM _degrees WHERE node = {names[0]} UNION ALL "
            f"SELECT DISTINCT e.other, r.hops + 1 FROM _reached r "
            f"JOIN _ends e ON e.node = r.node {'AND e.leaves = 1 ' * self.directed}"
            "WHERE e.other NOT IN (SELECT node FROM recurring._reached))"
        )
        return self._reading(
            f"SELECT hops FROM _reached WHERE node = {names[1]}",
            f"The fewest edges from {names[0]} to {names[1]}",
            "integer",
            more=search,
        )

    def _degree_column(self, terms: list[Term]) -> str:
        named = {term.value for term in of_kind(terms, "degree")} or {"degree"}
        if not of_kind(terms, "degree", "edge") or len(named) > 1 or (named != {"degree"} and not self.directed):
            raise Misfit
        return str(named.pop())

    def _degree(self, terms: list[Term], asks: set[str]) -> Reading:
        degree, nodes = self._degree_column(terms), of_kind(terms, "node")
        words = degree.replace("_", "-")
        match without(terms, "degree", "edge", "node", "count", "by"):
            case [Term("name", name)] if of_kind(terms, "degree", "count"):
                return self._reading(
                    f"SELECT {degree} FROM _degrees WHERE node = {literal(name)}", f"The {words} of {name}", "integer"
                )
            case [Term("aggregate", "mean" | "median" as function)]:
                return self._reading(
                    f"SELECT {function}({degree}) FROM _degrees", f"The {function} {words} of the nodes"
                )
            case [Term("extreme", "max" | "most" | "min" | "fewest" as end)]:
                order, word = ("DESC", "highest") if end in ("max", "most") else ("ASC", "lowest")
                first = terms[0].kind
                if first == "count" or (first == "degree" and nodes):
                    raise Misfit
                if (
                    asks & {"which", "who"}
                    or first == "node"
                    or (nodes and end in ("most", "fewest"))
                    or (nodes and not asks)
                ):
                    return self._reading(
                        f"SELECT node FROM _degrees ORDER BY {degree} {order} LIMIT 1",
                        f"The node with the {word} {words}",
                        self.source.expression.type,
                    )
                return self._reading(
                    f"SELECT {'max' if order == 'DESC' else 'min'}({degree}) FROM _degrees",
                    f"The {word} {words}",
                    "integer",
                )
        raise Misfit

    def _chart(self, terms: list[Term]) -> Reading:
        looks, kinds = read_looks(terms), {term.value for term in of_kind(terms, "kind")}
        if without(terms, *_LOOKS, "ask", "node", "edge", "degree", "by") or kinds - {"bar", "histogram"}:
            raise Misfit
        if not kinds and not of_kind(terms, "degree", "aim"):
            spec = ChartSpec(
                kind="network",
                x="a",
                y="b",
                directed=self.directed,
                title=f"Network of {self.schema.table.name}",
                **looks,
            )
            return self._reading(
                "SELECT a, b FROM _edges ORDER BY a, b", "A drawing of the nodes and edges", "png_base64", spec
            )
        degree = self._degree_column(terms)
        if of_kind(terms, "aim") or "histogram" in kinds:
            spec = ChartSpec(kind="bar", x=degree, y="number of nodes", title="Degree distribution", **looks)
            select = f'SELECT {degree}, count(*) AS "number of nodes" FROM _degrees GROUP BY 1 ORDER BY 1'
            return self._reading(select, "A bar chart of the number of nodes of each degree", "png_base64", spec)
        spec = ChartSpec(kind="bar", x="node", y=degree, **looks)
        return self._reading(
            f"SELECT node, {degree} FROM _degrees ORDER BY 2 DESC, 1",
            "A bar chart of each node's degree",
            "png_base64",
            spec,
        )
