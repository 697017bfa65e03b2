"""The `analyst` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import sys
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(
    help="A data analyst: questions and files in, typed answers with evidence out.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)


@app.command()
def ask(
    questions: Annotated[str, typer.Argument(help="A file of questions, the text itself, or - for standard input.")],
    files: Annotated[list[Path] | None, typer.Argument(help="Data files and folders.")] = None,
    workspace: Annotated[Path | None, typer.Option(help="Read DIR/in and write deliverables to DIR/out.")] = None,
    plan: Annotated[Path | None, typer.Option(help="Run this saved plan in place of planning.")] = None,
    save_plan: Annotated[Path | None, typer.Option(help="Save the plan, to run it again with no model.")] = None,
    schema: Annotated[Path | None, typer.Option(help="A JSON Schema that the answer must satisfy.")] = None,
    deadline: Annotated[float | None, typer.Option(help="Seconds until the answer.")] = None,
    offline: Annotated[bool, typer.Option("--offline", help="Fetch no data. A model is still called.")] = False,
) -> None:
    """Answer questions about files and URLs. Exit 0: complete, 3: something unanswered, 2: bad input."""
    from api.cli.ask import Options, run_ask

    options = Options(questions, files or [], workspace, plan, save_plan, schema, deadline, offline)
    raise typer.Exit(run_ask(options))


@app.command()
def serve(host: str = "127.0.0.1", port: int = 8000) -> None:
    """Serve the HTTP API and the web page."""
    from api.http.server import serve

    serve(host, port)


def main() -> None:
    from agent.errors import BadRequest

    try:
        app()
    except BadRequest as error:
        print(f"analyst: {error}", file=sys.stderr)
        sys.exit(2)
