"""The commands and their options. Each imports what it needs when it runs, so that `--help` is instant."""

import gc
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from analyst.agent.errors import BadRequest
from analyst.api.cli.terminal import put, tell
from analyst.api.inputs import brief, without_passwords

app = typer.Typer(
    help="A data analyst: questions and files in, typed answers with evidence out.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Files = Annotated[list[str] | None, typer.Argument(help="Data files, folders, and postgresql:// or mysql:// URLs.")]
RunId = Annotated[str, typer.Argument(help="A run's id, the start of one, or `last`.")]
After = Annotated[str | None, typer.Option(metavar="RUN", help="Follow up this run, or `last`, on its data.")]
Effort = Annotated[
    Literal["quick", "auto", "thorough"] | None, typer.Option(help="How much the planner looks and reviews.")
]
Seconds = Annotated[float | None, typer.Option(metavar="SECONDS", help="The time allowed for an answer.")]
Offline = Annotated[bool, typer.Option("--offline", help="Fetch no page or lake. A model is still called.")]
Project = Annotated[Path | None, typer.Option(metavar="FILE", help="The project file, in place of ./analyst.toml.")]


def run_command(arguments: list[str], started: float) -> int:
    """The exit status. `started` is when the process began, by `time.monotonic`."""
    try:
        return int(app(arguments or ["--help"], prog_name="analyst", obj=started, standalone_mode=False) or 0)
    except BadRequest as error:
        tell(without_passwords(f"analyst: {error}"))
    except typer.TyperException as error:
        tell(without_passwords(f"analyst: {error.format_message().rstrip('.')}. See `analyst --help`."))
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
    files: Files = None,
    workspace: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Read DIR/in and write deliverables to DIR/out.")
    ] = None,
    plan: Annotated[Path | None, typer.Option(metavar="FILE", help="Run this saved plan in place of planning.")] = None,
    save_plan: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the plan, to run it again with no model.")
    ] = None,
    schema: Annotated[Path | None, typer.Option(metavar="FILE", help="A JSON Schema for the answer.")] = None,
    deadline: Seconds = None,
    offline: Offline = False,
    missing: Annotated[
        Literal["null", "typed"], typer.Option(help="What stands for no answer: null, or the type's empty value.")
    ] = "null",
    after: After = None,
    effort: Effort = None,
    parameters: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A value for a parameter of --plan.")
    ] = None,
    project: Project = None,
    keep: Annotated[bool, typer.Option(help="Keep the data with the record, for follow-ups.")] = True,
) -> int:
    """Answer questions about files, databases and URLs.

    Exit 0: complete. 3: something is unanswered. 2: bad input.
    """
    # Imports make many objects and no garbage. Searching them for cycles would take a quarter of a short run.
    gc.set_threshold(500_000)
    from analyst.api.cli.ask import run_ask
    from analyst.api.local.request import Request, Source
    from analyst.api.local.startup import run_with_services

    sources = [Source(path) for path in files or []]
    request = Request(questions, context.obj, sources, workspace, plan, schema, deadline, offline, missing)
    request = replace(request, after=after, effort=effort, parameters=dict(map(_named, parameters or [])), keep=keep)
    return run_with_services(lambda services: run_ask(services, request, save_plan), project)


def _named(setting: str) -> tuple[str, str]:
    name, sign, value = setting.partition("=")
    if not (name and sign):
        raise BadRequest(f"--set takes a name and a value, as in month=2025-04, not {brief(setting)!r}.")
    return name, value


@app.command()
def chat(
    context: typer.Context,
    files: Files = None,
    after: After = None,
    effort: Effort = None,
    deadline: Seconds = None,
    offline: Offline = False,
    project: Project = None,
) -> None:
    """Hold a conversation about some data."""
    from analyst.api.cli.chat import run_chat
    from analyst.api.local.request import Request, Source

    request = Request("?", context.obj, [Source(path) for path in files or []], deadline=deadline, offline=offline)
    run_chat(replace(request, after=after, effort=effort, project=project))


@app.command()
def export(
    run: RunId,
    to: Annotated[Path, typer.Option(metavar="FILE", help="Its ending is the format: .html, .pdf, .xlsx or .ipynb.")],
) -> None:
    """Write a run, with its earlier turns, as a report."""
    from analyst.api.local.runs import Runs
    from analyst.api.local.startup import run_with_services

    run_with_services(lambda services: Runs(services).export(run, to))
    tell(f"wrote {to}")


@app.command()
def init(
    sources: Annotated[list[str], typer.Argument(help="Files, folders, and postgresql:// or mysql:// URLs.")],
    project: Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")] = Path("analyst.toml"),
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it is there.")] = False,
) -> int:
    """Write a first project file for some data."""
    from analyst.api.cli.init import run_init
    from analyst.api.local.startup import run_with_services

    return run_with_services(lambda services: run_init(services, sources, project, force=force))


@app.command()
def profile(
    sources: Annotated[
        list[str] | None, typer.Argument(help="Files, folders, databases, web pages, or Parquet under s3://.")
    ] = None,
    question: Annotated[str, typer.Option(help="Rank tables, columns and values for this question.")] = "",
    project: Project = None,
) -> int:
    """Print the data as the planner sees it.

    Exit 0: all was read. 3: something was not. 2: bad input.
    """
    from analyst.api.local.profile import profile_sources
    from analyst.api.local.startup import run_with_services

    found = run_with_services(lambda services: profile_sources(services, sources or [], question), project)
    put(found.text)
    return 0 if found.complete else 3


@app.command()
def show(
    run: RunId,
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
def mcp(project: Project = None) -> None:
    """Serve MCP tools over standard input and output."""
    from analyst.api.local.startup import run_with_services
    from analyst.api.mcp import serve_mcp

    run_with_services(serve_mcp, project)


@app.command()
def doctor(project: Project = None) -> int:
    """Check the model, browser, sandbox, data folder and databases.

    Exit 1 if something that is set up does not work.
    """
    from analyst.api.cli.doctor import run_doctor
    from analyst.api.local.startup import run_with_services

    return run_with_services(run_doctor, project)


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
