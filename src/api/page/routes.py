"""The page, its static files and samples, and previews of a run's deliverables."""

import gzip
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.staticfiles import StaticFiles

from analyst.api.http.routes.runs import TheRecord
from analyst.api.page import samples
from analyst.api.page.previews import preview

router = APIRouter(include_in_schema=False)

_EMPTY_TEXT = "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"
_POLICY = "; ".join(
    [
        "default-src 'none'",
        "script-src 'self'",
        # plotly.js adds an empty <style>, which it fills through the CSSOM, and gives a heatmap style="".
        f"style-src 'self' {_EMPTY_TEXT}",
        f"style-src-attr 'unsafe-hashes' {_EMPTY_TEXT}",
        "img-src 'self' data: blob:",
        "font-src 'self'",
        "connect-src 'self'",
        "base-uri 'none'",
        "form-action 'none'",
        "frame-ancestors 'none'",
        "require-trusted-types-for 'script'",
        "trusted-types plotly-loader",
    ]
)

# Without revalidation, a browser could mix the modules of two releases.
_HEADERS = {"Content-Security-Policy": _POLICY, "Cache-Control": "no-cache"}
_STATIC = StaticFiles(directory=Path(__file__).parent / "static")
_SAMPLES = StaticFiles(directory=samples.FOLDER)
_READ = ["GET", "HEAD"]


@router.api_route("/", methods=_READ)
async def page(request: Request) -> Response:
    return await _file(_STATIC, "index.html", request)


@router.get("/static/plotly.min.js")
def plotly(request: Request) -> Response:
    """The copy that comes with the plotly package, which is also the one that draws the images."""
    tag, script = _plotly()
    headers = _HEADERS | {"ETag": tag, "Vary": "Accept-Encoding"}
    if tag in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    if "gzip" in request.headers.get("accept-encoding", ""):
        return Response(script, media_type="text/javascript", headers=headers | {"Content-Encoding": "gzip"})
    return Response(gzip.decompress(script), media_type="text/javascript", headers=headers)


@router.get("/static/samples.json")
def sample_list() -> list[samples.Sample]:
    return samples.list_samples()


@router.api_route("/static/samples/{name}/{path:path}", methods=_READ)
async def sample_file(name: str, path: str, request: Request) -> Response:
    return await _file(_SAMPLES, f"{name}/{path}", request)


@router.api_route("/static/{path:path}", methods=_READ)
async def static_file(path: str, request: Request) -> Response:
    return await _file(_STATIC, path, request)


@router.get("/runs/{run_id}/previews/{position}")
def deliverable_preview(position: int, record: TheRecord, prose: bool = False) -> Response:
    """`null` for a file that has no richer form than its text. With `prose`, its step's text is read as Markdown."""
    answer = record.answers[position] if 0 <= position < len(record.answers) else None
    if not (answer and answer.answered and (prose or answer.type == "file")):
        raise HTTPException(404, "The run has no file at that position. Its record lists its answers.")
    step = next(step for step in record.steps if step.id == answer.step)
    match record.shape:
        case "files":
            text = record.answer["files"][answer.name]
        case "object":
            text = record.answer[answer.name]
        case "array":
            text = record.answer[position]
        case _:
            text = record.answer
    written = step.table.rows[0][0] if step.table and step.table.rows else step.value
    found = preview("prose.md", str(written)) if prose else preview(answer.name, text)
    return Response(found.model_dump_json(exclude_none=True) if found else "null", media_type="application/json")


async def _file(files: StaticFiles, path: str, request: Request) -> Response:
    response = await files.get_response(path, request.scope)
    response.headers.update(_HEADERS)
    return response


@cache
def _plotly() -> tuple[str, bytes]:
    """Its ETag and its gzipped bytes. Importing the package, only to find it, would be slow."""
    package = distribution("plotly")
    script = Path(str(package.locate_file("plotly/package_data/plotly.min.js"))).read_bytes()
    return f'W/"{package.version}"', gzip.compress(script, compresslevel=3)
