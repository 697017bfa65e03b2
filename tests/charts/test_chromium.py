"""Finding and launching the browser."""

import inspect
import os

from analyst.tools.chromium import find_chromium, launch_flags


def test_the_setting_comes_before_the_path(tmp_path, monkeypatch):
    for name in ("chromium", "other"):
        (tmp_path / name).touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert find_chromium(None) == str(tmp_path / "chromium")
    assert find_chromium("other") == find_chromium(str(tmp_path / "other")) == str(tmp_path / "other")
    assert find_chromium("None") is None
    assert find_chromium("absent") is None


def test_only_root_loses_the_sandbox(monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    assert "--no-sandbox" not in launch_flags()
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    assert "--no-sandbox" in launch_flags()


def test_kaleido_still_has_the_hook_that_spares_a_reload():
    from kaleido import Kaleido

    source = inspect.getsource(Kaleido)
    assert "await self._return_kaleido_tab(tab)" in source and "await self.tabs_ready.put(tab)" in source
