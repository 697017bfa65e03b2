"""The commands and their options. Each imports what it needs when it runs, so that `--help` is instant."""

import gc
from pathlib import Path
from typing import Annotated, Literal

import typer

from analyst.agent.errors import BadRequest
from analyst.api.cli.terminal import put, tell

app = typer.Typer(
    help="A data analyst: questions and files in, typed answers with evidence out.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def run_command(arguments: list[str], started: float) -> int:
    """The exit status. `started` is when the process began, by `time.monotonic`."""
    try:
        return int(app(arguments or ["--help"], prog_name="analyst", obj=started, standalone_mode=False) or 0)
    except BadRequest as error:
        tell(f"analyst: {error}")
    except typer.TyperException as error:
        tell(f"analyst: {error.format_message().rstrip('.')}. See `analyst --help`.")
    except typer.Abort:
        return 130
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else 1
    return 2


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        put(f"analyst {version('data-analyst-agent')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


@app.command()
def ask(
    context: typer.Context,
    questions: Annotated[str, typer.Argument(help="A file of questions, the text itself, or - for standard input.")],
    files: Annotated[list[str] | None, typer.Argument(help="Data files and folders.")] = None,
    workspace: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Read DIR/in and write deliverables to DIR/out.")
    ] = None,
    plan: Annotated[Path | None, typer.Option(metavar="FILE", help="Run this saved plan in place of planning.")] = None,
    save_plan: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the plan, to run it again with no model.")
    ] = None,
    schema: Annotated[Path | None, typer.Option(metavar="FILE", help="A JSON Schema for the answer.")] = None,
    deadline: Annotated[float | None, typer.Option(metavar="SECONDS", help="The time allowed for the answer.")] = None,
    offline: Annotated[bool, typer.Option("--offline", help="Fetch no data. A model is still called.")] = False,
    missing: Annotated[
        Literal["null", "typed"], typer.Option(help="What stands for no answer: null, or the type's empty value.")
    ] = "null",
) -> int:
    """Answer questions about files and URLs.

    Exit 0: complete. 3: something is unanswered. 2: bad input.
    """
    # Imports make many objects and no garbage. Searching them for cycles would take a quarter of a short run.
    gc.set_threshold(500_000)
    from analyst.api.cli.ask import run_ask
    from analyst.api.local.request import Request, Source
    from analyst.api.local.startup import run_with_services

    sources = [Source(path) for path in files or []]
    request = Request(questions, context.obj, sources, workspace, plan, schema, deadline, offline, missing)
    return run_with_services(lambda services: run_ask(services, request, save_plan))


@app.command()
def profile(
    sources: Annotated[list[str], typer.Argument(help="Files, folders, web pages, or Parquet under s3://.")],
    question: Annotated[str, typer.Option(help="Rank tables, columns and values for this question.")] = "",
) -> int:
    """Print the data as the planner sees it.

    Exit 0: all was read. 3: something was not. 2: bad input.
    """
    from analyst.api.local.profile import profile_sources
    from analyst.api.local.startup import run_with_services

    found = run_with_services(lambda services: profile_sources(services, sources, question))
    put(found.text)
    return 0 if found.complete else 3


@app.command()
def show(
    run: Annotated[str, typer.Argument(help="A run's id, the start of one, or `last`.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the whole record as JSON.")] = False,
) -> None:
    """Print the evidence for a run's answers."""
    from analyst.api.cli.show import show_run

    show_run(run, as_json=as_json)


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="The port, or 0 for any free one.")] = 8000,
) -> None:
    """Serve the HTTP API and the web page."""
    from analyst.api.http.server import serve
    from analyst.api.local.startup import load_settings

    load_settings()
    serve(host, port)


@app.command()
def mcp() -> None:
    """Serve MCP tools over standard input and output."""
    from analyst.api.local.startup import run_with_services
    from analyst.api.mcp import serve_mcp

    run_with_services(serve_mcp)


@app.command()
def doctor() -> int:
    """Check the model, browser, sandbox, fonts and data folder.

    Exit 1 if something that is set up does not work.
    """
    from analyst.api.cli.doctor import run_doctor
    from analyst.api.local.startup import run_with_services

    return run_with_services(run_doctor)


@app.command()
def setup(
    embeddings: Annotated[bool, typer.Option(help="The model that ranks documents' passages by meaning.")] = True,
    tokenizer: Annotated[
        bool, typer.Option(envvar="ANALYST_SETUP_TOKENIZER", help="tiktoken's encoding, for exact token counts.")
    ] = True,
) -> None:
    """Download the optional embedding model and tokenizer."""
    from analyst.api.cli.setup import run_setup

    run_setup(embeddings=embeddings, tokenizer=tokenizer)
