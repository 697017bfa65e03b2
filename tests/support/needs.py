"""Programs that a user's machine may lack. CI has them all, so there a missing one is a failure."""

import os
import shutil

import pytest


def need(present, reason):
    if present:
        return
    if os.environ.get("CI"):
        pytest.fail(f"CI must have this: {reason}")
    pytest.skip(reason)


def need_chromium():
    need(any(map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), "Chromium is not installed")
