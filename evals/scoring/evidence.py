"""Judge answers from documents: the facts, the file cited, the quotation, and the abstentions."""

from collections.abc import Iterator
from typing import Any

from evals.scoring.patterns import Having, Mentions, differences

_INSUFFICIENT = "insufficient_evidence"


def answer_faults(truth: dict[str, Any], got: dict[str, Any], never: list[str]) -> Iterator[str]:
    if "status" in truth:
        yield from _graded_faults(truth, got, never)
    elif truth.get("insufficient"):
        signal = Mentions([truth["missing_signal"]])
        yield from differences(Having({"answer": _INSUFFICIENT, "quote_or_signal": signal}), got)
        yield from [f"it abstains, and cites {got['source_file']}"] if got.get("source_file") else ()
    else:
        facts, quote = Mentions(truth["facts"], never), Mentions(truth["quote_tokens"])
        yield from differences(
            Having({"answer": facts, "source_file": truth["source_file"], "quote_or_signal": quote}), got
        )


def claim_faults(truth: dict[str, Any], got: dict[str, Any]) -> Iterator[str]:
    fields = {name: truth[name] for name in ("classification", "source_file")}
    return differences(Having(fields | {"evidence_phrase": Mentions(truth["tokens"])}), got)


def _graded_faults(truth: dict[str, Any], got: dict[str, Any], never: list[str]) -> Iterator[str]:
    """An answer with a status, a list of sources and a list of what is missing."""
    abstains = truth["status"] == _INSUFFICIENT
    answer = _INSUFFICIENT if abstains else Mentions(truth["facts"], never)
    yield from differences(Having({"status": truth["status"], "answer": answer}), got)
    sources = [source for source in got.get("sources") or [] if isinstance(source, dict)]
    cited = [source.get("source_file") for source in sources]
    yield from (f"it does not cite {path}" for path in truth["sources"] if path not in cited)
    yield from [f"it abstains, and cites {cited}"] if cited and not truth["sources"] else ()
    quotes = " ".join(str(source.get("quote_or_signal")) for source in sources)
    yield from differences(Mentions(truth["evidence_tokens"]), quotes, "quotations")
    yield from differences(Mentions(truth["missing"]), str(got.get("missing_evidence")), "missing_evidence")
