"""What a request's own words ask of a chart. This shares nothing with the product's reading of them."""

import re

from evals.scoring.charts import Chart
from evals.scoring.pixels import HUES

_KINDS = {
    "scatter": r"scatter",
    "bar": r"\bbar (chart|plot|graph)",
    "histogram": r"histogram",
    "box": r"\bbox ?plot",
    "pie": r"\bpie\b",
    "heatmap": r"heat ?map",
    "line": r"\bline (chart|plot|graph)",
    "network": r"\bnetwork\b|\bnodes\b",
}
_FIT = r"(?:regression|trend|best.fit) ?line"


def asks_for_chart(question: str) -> bool:
    return bool(re.search(r"\b(draw|plot|chart|scatterplot|histogram|base-?64)\b", question, re.I))


def read_chart(question: str, hint: str = "") -> Chart:
    """`hint` is what stands beside the answer's key."""
    words, both = question.lower(), f"{question} {hint}".lower()
    looks = "|".join([*HUES, "dotted", "dashed", "solid"])
    fit = re.search(rf"(?:(?:{looks}),? )*{_FIT}", words)
    fitted, rest = (fit[0], words.replace(fit[0], "")) if fit else ("", words)
    axes = re.search(r"scatter ?plot of (\w+) and (\w+)", words)
    limit = re.search(r"under ([\d,]+) ?(kb|bytes|characters)", both)
    return Chart(
        kind=next((kind for kind, sign in _KINDS.items() if re.search(sign, words)), None),
        color=_first("|".join(HUES), rest),
        line_style=_first("dotted|dashed|solid", rest),
        regression=bool(fit),
        regression_color=_first("|".join(HUES), fitted),
        regression_style=_first("dotted|dashed|solid", fitted),
        x=axes[1] if axes else "",
        y=axes[2] if axes else "",
        format=_first("png|webp|jpeg", both) or "png",
        data_uri=bool(re.search(r"data.uri|data:image", both)),
        max_chars=int(limit[1].replace(",", "")) * (1000 if limit[2] == "kb" else 1) if limit else 100_000,
    )


def _first(options: str, text: str) -> str | None:
    match = re.search(rf"\b({options})\b", text)
    return match[1] if match else None
