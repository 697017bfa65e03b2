"""Rewrite what is generated from the code: the settings table and the graph's diagram. A test keeps them current."""

import re
from pathlib import Path

from analyst.agent.graph import build_graph
from analyst.agent.settings import Settings

ROOT = Path(__file__).parents[1]


def settings_table() -> str:
    rows = ["| Variable | Default | Meaning |", "|---|---|---|"]
    for name, field in Settings.model_fields.items():
        default = f"`{str(field.default).lower()}`" if field.default not in (None, []) else ""
        default = "the user's data folder" if name == "home" else default
        rows.append(f"| `{field.validation_alias or f'ANALYST_{name.upper()}'}` | {default} | {field.description} |")
    return "\n".join(rows)


def diagram() -> str:
    edges = sorted(build_graph().get_graph().edges)
    lines = [f"    {edge.source} {'-.->' if edge.conditional else '-->'} {edge.target}" for edge in edges]
    return "\n".join(["flowchart LR", *lines]).replace("__start__", "request").replace("__end__", "reply")


def generated() -> dict[Path, str]:
    """Each file as it should be."""
    blocks = {"docs/settings.md": settings_table(), "docs/architecture.md": f"```mermaid\n{diagram()}\n```"}
    files = {ROOT / "graphs/analyst.mmd": diagram() + "\n"}
    for name, block in blocks.items():
        before, _, after = re.split(r"(?s)(?<=<!-- generated -->\n)(.*)(?=<!-- end -->)", (ROOT / name).read_text())
        files[ROOT / name] = f"{before}{block}\n{after}"
    return files


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)
