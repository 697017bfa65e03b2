"""Where Chromium is, and how it is started, for the chart renderer and the page renderer alike."""

import os
import shutil
from pathlib import Path

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_MACOS_APPS = (
    "Google Chrome.app/Contents/MacOS/Google Chrome",
    "Chromium.app/Contents/MacOS/Chromium",
)
_MACOS_FOLDERS = ("/Applications", "~/Applications")

QUIET_FLAGS = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--no-default-browser-check",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
)
"""Keep the browser from calling home, and from filling a container's small /dev/shm."""

_PASSED_VARIABLES = ("PATH", "HOME", "TMPDIR", "LANG", "LC_ALL", "TZ", "FONTCONFIG_FILE", "FONTCONFIG_PATH")


def find_chromium(setting: str | None) -> str | None:
    """The browser to run: the one that `setting` names, else the first in the usual places.

    None if there is none, if the named one cannot be run, or if the setting is "none".

    >>> find_chromium("none") is None
    True
    """
    if setting and (setting := setting.strip()):
        return None if setting.lower() == "none" else shutil.which(str(Path(setting).expanduser()))
    apps = (str(Path(folder, app).expanduser()) for folder in _MACOS_FOLDERS for app in _MACOS_APPS)
    return next(filter(None, map(shutil.which, (*_NAMES, *apps))), None)


def is_root() -> bool:
    """Chromium refuses to start its own sandbox as root."""
    return hasattr(os, "geteuid") and os.geteuid() == 0


def launch_flags() -> list[str]:
    """The flags for any launch. The browser keeps its sandbox, except as root."""
    return [*QUIET_FLAGS, *(["--no-sandbox"] if is_root() else [])]


def browser_environment() -> dict[str, str]:
    """The few variables that a browser needs. API keys and proxies are not among them."""
    return {name: os.environ[name] for name in _PASSED_VARIABLES if name in os.environ}
