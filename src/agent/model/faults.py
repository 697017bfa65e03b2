"""The ways in which a request to a provider fails, told apart by status and wording."""

import json
import re
from collections.abc import Mapping
from enum import Enum

from analyst.tools.retry_after import seconds_to_wait


class Kind(Enum):
    """Each value is what happened, and what to do about it."""

    KEY = "was refused the key", "Check OPENAI_API_KEY (on Azure, AZURE_OPENAI_API_KEY)."
    QUOTA = "has no quota left", "Add credit or raise the spending limit with the provider."
    TOKENS = "may spend no more tokens in this run", "Raise ANALYST_MAX_TOKENS, or split the request."
    UNKNOWN = "is not available at this endpoint", "Check ANALYST_MODEL and OPENAI_BASE_URL, which often ends in /v1."
    UNREACHABLE = "could not be reached", "Check OPENAI_BASE_URL (on Azure, AZURE_OPENAI_ENDPOINT) and the network."
    BROKEN = "is failing", "Try again later, or set ANALYST_FALLBACK_MODEL."
    RATE = "is rate limited", "Try again later, or set ANALYST_FALLBACK_MODEL."
    STALLED = "did not reply in time", "Allow a longer deadline and ANALYST_CALL_TIMEOUT, or use a faster model."
    TOO_LONG = "cannot take a prompt this long", "Lower ANALYST_PROFILE_TOKENS, or use a model with a larger context."
    TRUNCATED = (
        "read only part of the prompt",
        "Raise its context length (OLLAMA_CONTEXT_LENGTH, or llama.cpp's -c), or lower ANALYST_PROFILE_TOKENS.",
    )
    BLIND = "cannot see images", "Set ANALYST_MODEL to a vision model, or attach the data as a table."
    REFUSED = "declined to answer", "Reword the question, or use another model."
    REJECTED = "rejected the request", "Check that ANALYST_MODEL is a chat model."
    INVALID = "gave no usable reply, even when asked again", "Use a stronger model, or ask fewer questions at once."


class Fault(Exception):
    """A failed request. `detail` is the provider's own wording."""

    def __init__(self, kind: Kind, detail: str = "", retry_after: float | None = None) -> None:
        super().__init__(kind, detail)
        self.kind, self.detail, self.retry_after = kind, detail, retry_after

    def __str__(self) -> str:
        detail = " ".join(self.detail.split())
        detail = detail if len(detail) <= 300 else f"{detail[:300]}…"
        return f"{self.kind.value[0]} ({detail})" if detail else str(self.kind.value[0])

    def explain(self, model: str) -> str:
        return f"The model {model} {self}. {self.kind.value[1]}"


# Wording comes before status: a spent budget arrives as a 429 or a 400, and a bad key as a 400.
# "Quota" alone is no sign of a spent one, since Gemini and Azure say it of a limit per minute.
_BY_WORDING = {
    Kind.QUOTA: r"insufficient_quota|credit.balance|(spend(ing)?|hard|usage).limit|usage \$[\d.]+ / \$|budget.exceeded",
    Kind.KEY: r"invalid.api.key|api.key.(not.valid|invalid|expired)|valid api key",
    Kind.UNKNOWN: r"pricing unknown|model_not_found|DeploymentNotFound|not a valid model|invalid model|unknown model",
    Kind.TOO_LONG: r"context.?(length|window|size)|prompt is too long|input token.{0,40}exceed|request too large",
    Kind.REFUSED: r"content.(filter|policy)|flagged",
}
_BY_STATUS = {
    401: Kind.KEY,
    402: Kind.QUOTA,
    403: Kind.UNKNOWN,
    404: Kind.UNKNOWN,
    405: Kind.UNKNOWN,
    408: Kind.BROKEN,
    409: Kind.BROKEN,
    413: Kind.TOO_LONG,
    429: Kind.RATE,
}


def read_fault(status: int, body: object, headers: Mapping[str, str]) -> Fault:
    """
    >>> read_fault(429, [{"error": {"message": "Slow down"}}], {"retry-after": "2"}).retry_after
    2.0
    >>> read_fault(200, {"code": 402, "message": "Pay first"}, {}).kind.name
    'QUOTA'
    """
    error = _unwrap(body)
    detail = str(error)
    if isinstance(error, dict):
        code, metadata = error.get("code"), error.get("metadata")
        if status == 200 and re.fullmatch(r"[45]\d\d", str(code)):
            status = int(str(code))
        # A router's own message is bland, and keeps the real provider's under metadata.raw.
        raw = metadata.get("raw") if isinstance(metadata, dict) else None
        parts = (error.get("message") or error.get("detail"), raw, error.get("param"))
        detail = " ".join(str(part) for part in parts if part) or detail
    whole = json.dumps(error, default=str)
    return Fault(_kind(status, whole), f"HTTP {status}: {detail or 'no message'}", _retry_after(headers, whole))


def _unwrap(body: object) -> object:
    if isinstance(body, list) and body:
        return _unwrap(body[0])
    if isinstance(body, dict) and body.get("error"):
        return _unwrap(body["error"])
    return body


def _kind(status: int, text: str) -> Kind:
    if status not in (401, 402):
        for kind, wording in _BY_WORDING.items():
            if re.search(wording, text, re.IGNORECASE):
                return kind
    if status in _BY_STATUS:
        return _BY_STATUS[status]
    return {3: Kind.UNKNOWN, 4: Kind.REJECTED}.get(status // 100, Kind.BROKEN)


def _retry_after(headers: Mapping[str, str], text: str) -> float | None:
    if re.fullmatch(r"\d+(\.\d+)?", milliseconds := headers.get("retry-after-ms", "")):
        return float(milliseconds) * 0.001
    if (seconds := seconds_to_wait(headers.get("retry-after", ""))) is not None:
        return seconds
    said = re.search(r"(?:again in|retry in|retry after|retryDelay\W+) ?(\d+(?:\.\d+)?) ?(m?)s", text)
    return float(said[1]) * (0.001 if said[2] else 1) if said else None
