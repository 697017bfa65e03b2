"""Requests as people send them: which part is the question, what the files are called, and what is refused."""

import asyncio
import errno
import io
import json
import zipfile
from pathlib import Path

import pytest

from analyst.api.http.bodies import Part, Spool
from analyst.api.http.names import name_files
from tests.support.runs import TRIPS, plan_of, step
from tests.support.service import FILES, KEYED, PLAN, RIGHT, form, until

DECLINED = {"shape": "value", "steps": [], "outputs": [{"name": "a", "type": "number", "reason": "No data."}]}
ASKED = "Is a+b = 100% of c&d?"


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


async def understood(service, **body):
    """The question and the files' names, as the run got them. The deadline leaves no time to read the files."""
    reply = await service.client.post("/api", params={"explain": True, "deadline": 0.001}, **body)
    assert reply.status_code == 200, reply.text
    return reply.json()["question"], reply.json()["files"]


def typed(content, media_type):
    return {"content": content, "headers": {"Content-Type": media_type}}


@pytest.mark.parametrize(
    ("body", "files"),
    [
        ({"files": [("questions.txt", ("q.md", ASKED)), ("notes.txt", ("notes.txt", "n"))]}, ["notes.txt"]),
        ({"files": [("files", ("notes.txt", "n")), ("files", ("Question.TXT", ASKED))]}, ["notes.txt"]),
        ({"files": [("a", ("task.txt", ASKED)), ("b", ("d.csv", "x"))]}, ["d.csv"]),
        ({"files": [("a", ("task.txt", ASKED)), ("in/questions.txt", ("questions.txt", "x"))]}, ["questions.txt"]),
        ({"files": [("question", (None, ASKED)), ("d.csv", (None, "x")), ("left", ("", ""))]}, ["d.csv"]),
        ({"files": [("questions", (None, ASKED.encode("utf-16")))]}, []),
        ({"json": {"questions.txt": ASKED, "in/a/d.csv": "x", "_plan": DECLINED}}, ["a/d.csv"]),
        ({"json": ASKED}, []),
        ({"data": {"question": ASKED, "d.csv": "x"}}, ["d.csv"]),
        (typed(ASKED, "application/x-www-form-urlencoded"), []),
        (typed(json.dumps({"question": ASKED}), "application/x-www-form-urlencoded"), []),
        (typed(ASKED, "application/json"), []),
        ({"content": ASKED}, []),
    ],
)
async def test_the_question_is_found_in_every_kind_of_body(service, body, files):
    assert await understood(service, **body) == (ASKED, files)


@pytest.mark.parametrize(
    ("field", "filename", "name", "aliases"),
    [
        ("data.csv", "sales-2024.csv", "sales-2024.csv", ["data.csv"]),
        ("in/docs/a.md", "a.md", "docs/a.md", []),
        ("in/a.csv", "other.csv", "a.csv", ["other.csv"]),
        ("docs/", "a.md", "docs/a.md", []),
        ("upload", "workspace/in/docs/a.md", "docs/a.md", ["upload"]),
        ("sales/in/a.csv", "a.csv", "sales/in/a.csv", []),
        ("a.csv", "blob", "a.csv", ["blob"]),
        ("", "../../up/\x1bb.csv", "up/_b.csv", []),
        ("..", None, "file1", []),
    ],
)
def test_a_file_is_known_by_both_names_and_keeps_a_safe_path(field, filename, name, aliases):
    [file] = name_files([Part(field, filename, Path("part1"), 1, "")])
    assert (file.name, file.aliases) == (name, aliases)


async def test_programs_reach_a_file_by_either_name_and_two_files_of_one_name(service):
    sums = "SELECT [(SELECT sum(n) FROM old), (SELECT sum(n) FROM data), (SELECT sum(n) FROM data_2)]"
    parts = [("old.csv", ("data.csv", "n\n1\n")), ("new.csv", ("data.csv", "n\n2\n"))]
    plan = plan_of(step("sums", sums), shape="value", outputs={"sums": "json"})
    assert (await service.client.post("/api/", files=form("Sums?", plan=plan) + parts)).json() == [1, 1, 2]


async def test_a_zip_of_a_workspace_stands_for_its_inputs_and_its_task(service):
    inside = {"task.txt": KEYED, "in/2025/trips.csv": TRIPS, "expected.json": "{}", "out/old.csv": "a\n1\n"}
    whole = zipped({f"job/{name}": content for name, content in {**inside, "_plan": json.dumps(PLAN)}.items()})
    alone, beside, data = await asyncio.gather(
        service.client.post("/api/?explain=true", content=whole),
        service.ask(KEYED + " ", {"w.zip": zipped(inside)}, PLAN, explain=True),
        service.ask(KEYED, {"d.zip": zipped({"in/trips.csv": TRIPS, "us/x.csv": "a\n1\n"})}, PLAN, explain=True),
    )
    assert [reply.json()["answer"] for reply in (alone, beside, data)] == [RIGHT] * 3
    assert [reply.json()["files"] for reply in (alone, beside, data)] == [["2025/trips.csv"]] * 2 + [["d.zip"]]


async def test_a_corrupt_zip_costs_only_the_answers_that_needed_it(service):
    reply = await service.ask(KEYED, FILES | {"more.zip": b"PK\x03\x04 and no more"}, PLAN, explain=True)
    assert reply.json()["answer"] == RIGHT and "more.zip" in reply.json()["warnings"][0]


MULTIPART = "multipart/form-data; boundary=b"


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ({}, 422, "no question"),
        ({"files": [("d.csv", ("d.csv", "x"))]}, 422, "questions.txt"),
        ({"files": [("a", ("a.txt", "1")), ("b", ("b.txt", "2"))]}, 422, "'a.txt', 'b.txt'"),
        ({"files": form(" \n")}, 422, "questions.txt is empty"),
        ({"files": form(b"\x89PNG\0\1")}, 422, "UTF-8"),
        ({"files": form("x" * 200_001)}, 422, "200,000"),
        ({"files": form("x" * 900_000)}, 422, "200,000"),
        ({"files": form("?", {"_plan": "{"})}, 422, "plan is not valid JSON"),
        ({"files": form("?", plan=plan_of(step("a", "FROM b"), step("b", "FROM a")))}, 422, "cycle"),
        ({"files": form("?", plan=PLAN) * 2}, 422, "parts named _plan"),
        ({"files": form("?", {"_schema": '{"type": 5}'})}, 422, "JSON Schema"),
        ({"files": form("?"), "data": {"offline": "true"}}, 422, "in the query"),
        ({"json": {"question": "?", "d.csv": [1]}}, 422, "'d.csv' is not text"),
        (typed('{"question": "?", ', "application/json"), 422, "not valid JSON"),
        (typed('{"question": "?", "a": "1", "a": "2"}', "application/json"), 422, "repeats the key 'a'"),
        (typed('{"question": "\\ud800"}', "application/json"), 422, "Unicode"),
        (typed(b"PK\x03\x04 and no more", "application/zip"), 422, "corrupt"),
        (typed("x", "multipart/form-data"), 400, "boundary"),
        (typed("--b\r\nno header\r\n\r\n", MULTIPART), 400, "malformed"),
        (typed('--b\r\nContent-Disposition: form-data; name="question"\r\n\r\nHow m', MULTIPART), 400, "ends before"),
        ({"content": "?", "headers": {"Content-Encoding": "gzip"}}, 400, "Content-Encoding"),
        ({"content": "?", "params": {"deadline": "nan"}}, 422, "option deadline"),
        ({"content": "?", "params": {"deadline": "abc"}}, 422, "option deadline cannot"),
        ({"content": "?", "params": {"deadline": "0"}}, 422, "greater than 0"),
        ({"content": "?", "params": {"missing": "zero"}}, 422, "'null' or 'typed'"),
    ],
)
async def test_a_bad_request_is_told_what_is_wrong_and_leaves_nothing(service, temporary, body, status, words):
    reply = await service.client.post("/api/", **body)
    assert reply.status_code == status and isinstance(reply.json()["detail"], str)
    assert words in reply.json()["detail"]
    assert not list(temporary.iterdir())


async def test_a_wrong_path_or_method_is_shown_the_right_one(service):
    replies = [await service.client.get(path) for path in ("/api/", "/nowhere", "/docs")]
    assert [reply.status_code for reply in replies] == [405, 404, 404]
    assert all("/api/" in reply.json()["detail"] for reply in replies)


async def begin_upload(service, length, query=""):
    """A connection on which a multipart upload has begun."""
    reader, writer = await asyncio.open_connection("127.0.0.1", service.client.base_url.port)
    framing = f"Content-Length: {length}" if length else "Transfer-Encoding: chunked"
    writer.write(f"POST /api/{query} HTTP/1.1\r\nHost: localhost\r\n".encode())
    writer.write(f"Content-Type: {MULTIPART}\r\n{framing}\r\n\r\n".encode())
    opening = b'--b\r\nContent-Disposition: form-data; name="d"; filename="d.csv"\r\n\r\n'
    writer.write(opening if length else b"%x\r\n%s\r\n" % (len(opening), opening))
    return reader, writer


async def test_limits_are_enforced_before_the_upload_ends(serve, temporary):
    service = await serve(max_upload_mb=2, max_files=2)
    for length, query, sent, status in [
        (3 * 2**20, "", b"", b"413"),
        (None, "", b"%x\r\n%s\r\n" % (2**21, b"x" * 2**21), b"413"),
        (2**20, "?deadline=0.2", b"a,b", b"408"),
    ]:
        reader, writer = await begin_upload(service, length, query)
        writer.write(sent)
        assert status in await asyncio.wait_for(reader.readline(), 10)
        writer.close()
    for count in (3, 9):
        reply = await service.ask("?", {f"{number}.csv": "a" for number in range(count)})
        assert reply.status_code == 413 and "more than 2 files" in reply.json()["detail"]
    assert not list(temporary.iterdir())


async def test_an_upload_streams_to_disk_and_goes_when_its_sender_hangs_up(service, temporary):
    _, writer = await begin_upload(service, 100 * 2**20)
    writer.write(b"x" * 3 * 2**20)
    await until(lambda: sum(path.stat().st_size for path in temporary.glob("*/*")) > 2**20)
    writer.close()
    await until(lambda: not list(temporary.iterdir()))


async def test_an_upload_that_the_disk_cannot_hold_is_refused(service, temporary, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Spool, "write", full)
    reply = await service.ask(KEYED, FILES)
    assert (reply.status_code, "No space left" in reply.json()["detail"]) == (413, True)
    assert not list(temporary.iterdir())
