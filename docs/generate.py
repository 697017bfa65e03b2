"""Rewrite what is generated from the code: the settings, the commands and the diagram. A test keeps them current."""

import re
from pathlib import Path
from typing import Literal, get_args, get_origin

from typer.main import get_command

from analyst.agent.graph import build_graph
from analyst.agent.settings import Settings
from analyst.api.cli.commands import app

ROOT = Path(__file__).parents[1]


def settings_table() -> str:
    rows = ["| Variable | Default | Meaning |", "|---|---|---|"]
    for name, field in Settings.model_fields.items():
        default = f"`{str(field.default).lower()}`" if field.default not in (None, []) else ""
        default = "the user's data folder" if name == "home" else default
        rows.append(f"| `{field.validation_alias or f'ANALYST_{name.upper()}'}` | {default} | {field.description} |")
    return "\n".join(rows)


def commands_tables() -> str:
    commands = ["| Command | Does |", "|---|---|"]
    options: dict[tuple[str, str], list[str]] = {}
    for name, command in get_command(app).commands.items():  # type: ignore[attr-defined]
        usage = ["analyst", name]
        for option in command.params:
            if option.param_type_name == "argument":
                usage.append("FILE…" if option.nargs == -1 else option.name.upper())
                continue
            kind = option.type_descriptor.annotation
            choices = "/".join(get_args(kind)) if get_origin(kind) is Literal else None
            value = choices or option.metavar or option.name.upper()
            flag = ", ".join(option.opts + option.secondary_opts) if option.is_flag else f"{option.opts[0]} {value}"
            default = f" Default: `{option.default}`." if option.default and not option.is_flag else ""
            options.setdefault((flag, option.help + default), []).append(name)
        commands.append(f"| `{' '.join(usage)}` | {command.help.splitlines()[0]} |")
    rows = [f"| `{flag}` | {', '.join(names)} | {meaning} |" for (flag, meaning), names in options.items()]
    return "\n".join([*commands, "", "## Options", "", "| Option | Of | Meaning |", "|---|---|---|", *rows])


def diagram() -> str:
    edges = sorted(build_graph().get_graph().edges)
    lines = [f"    {edge.source} {'-.->' if edge.conditional else '-->'} {edge.target}" for edge in edges]
    return "\n".join(["flowchart LR", *lines]).replace("__start__", "request").replace("__end__", "reply")


def generated() -> dict[Path, str]:
    """Each file as it should be."""
    blocks = {
        "docs/settings.md": settings_table(),
        "docs/cli.md": commands_tables(),
        "docs/architecture.md": f"```mermaid\n{diagram()}\n```",
    }
    files = {ROOT / "graphs/analyst.mmd": diagram() + "\n"}
    for name, block in blocks.items():
        before, _, after = re.split(r"(?s)(?<=<!-- generated -->\n)(.*)(?=<!-- end -->)", (ROOT / name).read_text())
        files[ROOT / name] = f"{before}{block}\n{after}"
    return files


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)
