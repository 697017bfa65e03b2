"""Whether the browser has a font for a label."""

import functools
import subprocess
from collections.abc import Iterable


def missing_glyphs(characters: Iterable[str]) -> str:
    """Those that no font of the system has. Blocks. Empty where there is no fontconfig to ask, as on macOS."""
    unusual = sorted({character for character in characters if ord(character) > 0x17F and character.isprintable()})
    covered = _covered() if unusual else None
    if covered is None:
        return ""
    return "".join(character for character in unusual if not covered[ord(character)])


@functools.cache
def _covered() -> bytearray | None:
    try:
        listing = subprocess.run(["fc-list", "--format", "%{charset}\n"], capture_output=True, timeout=10, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    covered = bytearray(0x110000)
    for span in set(listing.stdout.split()):
        first, _, last = span.partition(b"-")
        start, stop = int(first, 16), int(last or first, 16) + 1
        covered[start:stop] = b"\1" * (stop - start)
    return covered
