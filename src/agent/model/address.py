"""Where the provider is and how to sign in, from the settings, and keeping those secrets out of any text."""

import base64
import json
import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from analyst.agent.model.faults import Fault, Kind
from analyst.agent.settings import Settings


@dataclass(frozen=True)
class Address:
    url: str
    """Without credentials or query."""
    key: str = field(repr=False)
    login: tuple[str, str] | None = field(repr=False)
    query: dict[str, str] = field(repr=False)
    azure: bool
    api_version: str | None
    """Azure's dated API. `url` is then the resource, not the API's root."""

    @property
    def is_local(self) -> bool:
        return urlsplit(self.url).hostname in ("localhost", "127.0.0.1", "::1")

    @property
    def limit_names(self) -> tuple[str, str]:
        """The two names of the reply's limit, the likelier first. Ollama ignores the newer one without a word."""
        names = "max_completion_tokens", "max_tokens"
        return names if self.azure or (urlsplit(self.url).hostname or "").endswith(".openai.com") else names[::-1]

    def hide(self, text: str) -> str:
        """An error's text without the secrets, whole or masked, that a provider or a library may have echoed."""
        for secret in self._secrets():
            edge = r"" if len(secret) >= 8 else r"\b"  # a stand-in key such as "x" must not eat into words
            text = re.sub(f"{edge}{re.escape(secret)}{edge}", "[hidden]", text)
        return re.sub(r"\bsk-[\w*.-]{6,}|\b[\w-]{1,20}\*{4,}[\w-]*", "[hidden]", text)

    def hide_in_reply(self, text: str) -> str:
        """A short stand-in key may be an ordinary word of a program, so only long secrets are taken out."""
        for secret in self._secrets():
            if len(secret) >= 20:
                text = text.replace(secret, "[hidden]")
        return text

    def _secrets(self) -> list[str]:
        plain = [self.key, *(value for name, value in self.query.items() if "version" not in name)]
        if self.login:
            plain += [*self.login, base64.b64encode(":".join(self.login).encode()).decode()]
        forms = {form for text in plain if text for form in (text, quote(text, safe=""), json.dumps(text)[1:-1])}
        return sorted(forms, key=len, reverse=True)


def read_address(settings: Settings) -> Address:
    """Azure comes first when both are set. Each provider is sent its own key only."""
    azure = bool(settings.azure_endpoint)
    secret = settings.azure_api_key if azure else settings.openai_api_key
    key = secret.get_secret_value().strip() if secret else ""
    if not (key.isascii() and key.isprintable()):
        raise Fault(Kind.KEY, "it holds a line break or a character that is not ASCII")
    if not key and (azure or not settings.openai_base_url):
        raise Fault(Kind.KEY, "none is set")
    try:
        parts = urlsplit((settings.azure_endpoint or settings.openai_base_url or "https://api.openai.com/v1").strip())
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise Fault(Kind.UNREACHABLE, "its address is not an http:// or https:// URL")
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    version = settings.azure_api_version if azure and settings.azure_api_version != "v1" else None
    if azure:
        path = re.sub(r"/openai(/.*)?$", "", path) + ("" if version else "/openai/v1")
    return Address(
        url=f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}",
        key=key,
        login=(unquote(parts.username or ""), unquote(parts.password or "")) if "@" in parts.netloc else None,
        query={name: value for name, value in parse_qsl(parts.query) if not (azure and name == "api-version")},
        azure=azure,
        api_version=version,
    )
