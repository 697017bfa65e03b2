import io
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.model_server import slow
from tests.support.runs import plan_of, step

pytestmark = pytest.mark.slow


def test_a_conversation_goes_on_past_a_decline_and_a_mistake(command, monkeypatch):
    Path("tolls.csv").write_text("city,toll\nLeeds,1\nYork,2\n")
    lines = ["What is the total fare?", "/add absent.csv", "Why is it so?", "/add tolls.csv"]
    lines += ["What is the total toll?", "/save plan.json", "/export talk.html", "/what"]
    monkeypatch.setattr(sys, "stdin", io.StringIO("\n".join(lines)))
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    status, out, err = command("chat", "trips.csv")
    assert (status, out.split()) == (0, ["89.5", "null", "3"])
    assert "trips (5 rows): day, city, fare, km" in err and "[1] " in err and "absent.csv: No such file" in err
    assert "/quit" in err and "toll" in Path("plan.json").read_text() and "total fare" in Path("talk.html").read_text()


def test_on_a_terminal_ctrl_c_stops_one_question_and_a_table_is_drawn(here, program, scripted):
    rows = step("rows", "SELECT '[red]' || city AS city, sum(km) AS km FROM trips GROUP BY 1")
    scripted.script(slow(600), plan_of(rows, shape="value", outputs={"rows": "json"}))
    screen, side = pty.openpty()
    environment = os.environ | {"OPENAI_BASE_URL": scripted.url, "TERM": "xterm"}
    streams = {"stdin": side, "stdout": side, "stderr": side}

    def until(wanted):
        shown = b""
        while not (wanted() if callable(wanted) else wanted.encode() in shown):
            shown += os.read(screen, 4096)
        return shown.decode(errors="replace")

    def as_in_the_foreground():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    arguments = [*program, "chat", "trips.csv", "--effort", "quick"]
    with subprocess.Popen(arguments, **streams, env=environment, preexec_fn=as_in_the_foreground) as chat:
        os.close(side)
        until("› ")
        os.write(screen, b"How far?\n")
        until(lambda: scripted.requests)
        chat.send_signal(signal.SIGINT)
        until("Ctrl-D leaves")
        os.write(screen, b"By city?\n/quit\n")
        shown = until("--after")
        with suppress(OSError):
            until("the end")
    os.close(screen)
    assert chat.returncode == 0 and ["[red]York", "17"] in [line.split() for line in shown.splitlines()]
