"""A workspace folder: inputs come from `in/`, and deliverables go under `out/` and nowhere else."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from analyst.agent.errors import BadRequest
from analyst.tools.catalog import Attachment
from analyst.tools.files import write_whole


def attachments_of(paths: Iterable[Path], workspace: Path | None = None) -> list[Attachment]:
    """A file keeps its name, and a folder's files their paths, as in `docs/a.md`."""
    found = []
    if workspace is not None:
        if not (workspace / "in").is_dir():
            raise BadRequest(f"The workspace has no input folder: {workspace / 'in'}. Put the input files there.")
        found += _files_under(workspace / "in", prefix="")
    for path in paths:
        if path.is_dir():
            found += _files_under(path, prefix=f"{path.resolve().name}/")
        elif path.is_file():
            found.append(Attachment(name=_printable(path.name), path=path.resolve()))
        else:
            raise BadRequest(f"There is no file or folder {_printable(str(path))}. Check the path.")
    return found


def write_files(files: Mapping[str, bytes], out: Path, inputs: Iterable[Attachment] = ()) -> list[Path]:
    """Each file appears whole or not at all. A link under `out` never leads a write elsewhere."""
    root, protected = out.resolve(), {attachment.path for attachment in inputs}
    targets = {(root / name).parent.resolve() / Path(name).name: data for name, data in files.items()}
    for target in targets:
        if not target.is_relative_to(root) or target in protected:
            raise BadRequest(f"{target} was not written: it is an input, or lies outside {out}.")
    for target, data in targets.items():
        write_whole(target, data)
    return list(targets)


def _files_under(folder: Path, prefix: str) -> list[Attachment]:
    paths = (path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file())
    return [
        Attachment(name=_printable(prefix + path.as_posix()), path=(folder / path).resolve())
        for path in paths
        if not any(part.startswith(".") for part in path.parts)
    ]


def _printable(name: str) -> str:
    return name.encode(errors="surrogateescape").decode(errors="replace")
