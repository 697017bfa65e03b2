"""Networks: which nodes are shown, and where they go."""

from collections import Counter

import numpy as np

from analyst.tools.charts import colors
from analyst.tools.charts.columns import Floats
from analyst.tools.charts.drawing import Drawing, Edge, Graph, Node, Note
from analyst.tools.charts.labels import breadth, figure, shorten
from analyst.tools.charts.sheet import WIDTH, Sheet

MAX_NODES = 150
MAX_EDGES = 600
MAX_LABELS = 60
_HEIGHT = 640
_EDGE = "#8b95a5"


def network(sheet: Sheet) -> Drawing:
    sheet.clean(numbers=["value"])
    names, ends = _nodes(sheet)
    groups = sheet.split(lump=True)
    links = _links(sheet, ends, [(group.color if group.name else _EDGE, group.rows.tolist()) for group in groups])
    extent = (WIDTH - 40.0 - 150 * ("series" in sheet.columns), _HEIGHT - 90.0)
    spots = _spread(len(names), [(a, b) for a, b, _ in links]) * (np.array(extent) - (150, 110)) + (75, 55)
    degrees = Counter(node for a, b, _ in links for node in (a, b))
    labels = [shorten(name, 22) for name in names]
    inside = len(names) <= 15 and max(map(breadth, labels)) <= 8
    if inside:
        sizes = [max(46.0, 18 + 8 * max(map(breadth, labels)))] * len(names)
    else:
        small, large = (14, 30) if len(names) <= 50 else (7, 20)
        most = max(degrees.values(), default=1)
        sizes = [small + (large - small) * degrees[node] / most for node in range(len(names))]
    asked = colors.parse(sheet.spec.color) if "series" not in sheet.columns else ["#475569"]
    shades = colors.spread(asked, len(names)) if len(asked) > 1 else (asked or [colors.PALETTE[0]]) * len(names)
    nodes = [
        Node(x=x, y=y, name=name, color=shade, size=size)
        for (x, y), name, shade, size in zip(spots.tolist(), labels, shades, sizes, strict=True)
    ]
    edges, notes = _edges(sheet, links, nodes)
    if len(nodes) > MAX_LABELS:
        sheet.warn(f"The chart labels only the {MAX_LABELS} best-connected nodes.")
    for place in sorted(range(len(nodes)), key=lambda place: -degrees[place])[:MAX_LABELS]:
        node = nodes[place]
        if inside:
            notes.append(Note(x=node.x, y=node.y, text=node.name, color=colors.ink_on(node.color)))
        else:
            notes.append(Note(x=node.x, y=node.y + node.size / 2 + 9, text=node.name))
    sheet.marks[0].append(Graph(nodes=nodes, edges=edges, directed=sheet.spec.directed, notes=notes, extent=extent))
    title = f"Network of {len(nodes)} node{'s' * (len(nodes) != 1)} and {len(edges)} edge{'s' * (len(edges) != 1)}"
    return sheet.finish(title, None, None, sheet.keys("solid"), height=_HEIGHT)


def _nodes(sheet: Sheet) -> tuple[list[str], list[list[int]]]:
    """The nodes' names, sorted so that the rows' order does not matter, and the two ends of each row that is kept."""
    named = []
    for role in ("x", "y"):
        levels, places = sheet[role].levels()
        named.append(np.array([name[:200] for name in sheet[role].labels(levels)], dtype=object)[places])
    degrees = Counter(np.concatenate(named))
    chosen = set(degrees)
    if len(degrees) > MAX_NODES:
        # Whole edges are taken, because the best-connected nodes alone may share none.
        chosen = set()
        for pair in sorted(zip(*named, strict=True), key=lambda pair: (-degrees[pair[0]] * degrees[pair[1]], pair)):
            if len(chosen.union(pair)) > MAX_NODES:
                break
            chosen.update(pair)
        sheet.warn(f"The chart shows only the best-connected {len(chosen)} of {len(degrees):,} nodes.")
    names = sorted(chosen)
    place_of = {name: place for place, name in enumerate(names)}
    ends = np.array([[place_of.get(name, -1) for name in side] for side in named]).T
    kept = np.flatnonzero((ends >= 0).all(axis=1))
    sheet.keep(kept)
    return names, ends[kept].tolist()


def _links(
    sheet: Sheet, ends: list[list[int]], groups: list[tuple[str, list[int]]]
) -> dict[tuple[int, int, str], float]:
    """The total weight between each pair of nodes, for each colour of edge."""
    weights = sheet["value"].values.tolist() if "value" in sheet.columns else [1.0] * len(ends)
    links: dict[tuple[int, int, str], float] = {}
    for color, rows in groups:
        for row in rows:
            a, b = ends[row] if sheet.spec.directed else sorted(ends[row])
            if a == b:
                sheet.warn("The chart leaves out edges from a node to itself.")
                continue
            if (a, b, color) in links and "value" in sheet.columns:
                sheet.warn(f"The chart adds up {sheet['value'].name!r} over the rows that join the same two nodes.")
            links[a, b, color] = links.get((a, b, color), 0) + weights[row]
    if len(links) > MAX_EDGES:
        sheet.warn(f"The chart shows only the {MAX_EDGES} heaviest of {len(links):,} edges.")
    return dict(sorted(links.items(), key=lambda link: (-abs(link[1]), link[0]))[:MAX_EDGES])


def _edges(sheet: Sheet, links: dict[tuple[int, int, str], float], nodes: list[Node]) -> tuple[list[Edge], list[Note]]:
    weighted = "value" in sheet.columns
    heaviest = max(map(abs, links.values()), default=0) or 1
    pairs = Counter(frozenset((a, b)) for a, b, _ in links)
    seen: Counter[frozenset[int]] = Counter()
    edges, notes = [], []
    for (a, b, color), weight in links.items():
        start, end = (complex(nodes[node].x, nodes[node].y) for node in (a, b))
        heading = (end - start) / (abs(end - start) or 1)
        # Edges between the same two nodes run side by side.
        pair = frozenset((a, b))
        aside = heading * (1j if a < b else -1j) * (seen[pair] - (pairs[pair] - 1) / 2) * 10
        seen[pair] += 1
        start += heading * nodes[a].size / 2 + aside
        end += aside - heading * (nodes[b].size / 2 + 2 * sheet.spec.directed)
        width = round(1 + 3 * abs(weight) / heaviest) if weighted else 2 if len(links) <= 60 else 1
        edges.append(Edge(start=(start.real, start.imag), end=(end.real, end.imag), width=width, color=color))
        if weighted and len(links) <= 30:
            middle = start + (end - start) * 0.42 + (aside * 2.4 or heading * 13j)
            notes.append(Note(x=middle.real, y=middle.imag, text=figure(weight, 3)))
    return edges, notes


def _spread(count: int, pairs: list[tuple[int, int]]) -> Floats:
    """Places in the unit square whose distances follow those in the graph (stress majorisation).

    networkx's equivalent needs scipy, whose import alone takes longer than a whole chart.
    """
    hops = np.full((count, count), np.inf)
    for a, b in pairs:
        hops[a, b] = hops[b, a] = 1
    np.fill_diagonal(hops, 0)
    for via in range(count):
        hops = np.minimum(hops, hops[:, via, None] + hops[via])
    hops[np.isinf(hops)] = max(hops[np.isfinite(hops)].max(), 1) + 1
    pull = np.divide(1, hops**2, out=np.zeros_like(hops), where=hops > 0)
    solve = np.linalg.pinv(np.diag(pull.sum(axis=1)) - pull)
    random = np.random.default_rng(0)

    def settle() -> tuple[float, Floats]:
        spots = random.normal(size=(count, 2))
        for _ in range(80):
            points = spots[:, 0] + 1j * spots[:, 1]
            gaps = abs(points[:, None] - points)
            push = pull * hops / np.maximum(gaps, 1e-9)
            spots = solve @ ((np.diag(push.sum(axis=1)) - push) @ spots)
        return round(float((pull * (gaps - hops) ** 2).sum()), 6), spots

    best = min((settle() for _ in range(6 if count <= 40 else 2)), key=lambda found: found[0])[1]
    # The longest direction goes across the page.
    best = (best @ np.linalg.svd(best)[2].T).round(6)
    span = np.ptp(best, axis=0)
    middle = (best.min(axis=0) + best.max(axis=0)) / 2
    return np.asarray(0.5 + (best - middle) / np.maximum(span, max(span.max() / 2, 1e-6)))
