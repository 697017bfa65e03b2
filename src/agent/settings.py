"""Every setting, read from the environment. docs/settings.md is generated from this file."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from platformdirs import user_data_path
from pydantic import Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

CommaList = Annotated[list[str], NoDecode]

_PUBLIC_NAME = re.compile(r"([a-z0-9-]+\.)+(?!(local(host|domain)?|internal|lan|home|corp|arpa|test)$)[a-z]{2,}", re.I)


def _setting(default: Any, description: str, variable: str | None = None, **bounds: Any) -> Any:
    return Field(default, description=description, validation_alias=variable, **bounds)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ANALYST_", env_ignore_empty=True, validate_by_name=True)

    # The model
    openai_api_key: SecretStr | None = _setting(None, "The model provider's key.", "OPENAI_API_KEY")
    openai_base_url: str | None = _setting(None, "Any OpenAI-compatible endpoint.", "OPENAI_BASE_URL")
    azure_endpoint: str | None = _setting(None, "An Azure OpenAI resource.", "AZURE_OPENAI_ENDPOINT")
    azure_api_key: SecretStr | None = _setting(None, "That resource's key.", "AZURE_OPENAI_API_KEY")
    azure_api_version: str | None = _setting(None, "Azure's dated API, in place of its v1 API.", "OPENAI_API_VERSION")
    model: str = _setting("gpt-6-luna", "The model that plans. On Azure, the deployment's name.")
    repair_model: str | None = _setting(None, "A stronger model for steps that failed.")
    fallback_model: str | None = _setting(None, "Tried when the first model is down.")
    planner: Literal["auto", "model", "builtin"] = _setting(
        "auto", "`auto` uses the model if there is one, and the builtin planner otherwise or when the model fails."
    )
    effort: Literal["quick", "auto", "thorough"] = _setting(
        "auto", "`quick` takes no looks and no review, `auto` reviews a plan in doubt, and `thorough` reviews them all."
    )
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh"] | None = _setting(
        None, "How long a reasoning model thinks, from `none` to `xhigh`. Unset leaves it to the provider."
    )
    call_timeout: float = _setting(60, "Seconds after which a model call counts as stalled and is retried.", gt=0)
    vision: bool = _setting(True, "Whether the model can see images.")
    send_values: bool = _setting(True, "`false` withholds cell values, documents and images from the model.")
    profile_tokens: int = _setting(3000, "The most tokens that the data profile takes in a prompt.", ge=200)
    max_tokens: int = _setting(100_000, "The most model tokens that one run may spend.", gt=0)

    # A run
    deadline: float = _setting(170, "Seconds from a request's arrival to its reply.", gt=0)
    home: Path = _setting(user_data_path("analyst"), "Where run records, downloads and models' quirks are kept.")
    project: Path | None = _setting(
        None, "The project file. Unset, a command uses the working folder's `analyst.toml`."
    )
    max_steps: int = _setting(100, "The most steps and checks in a plan.", gt=0)
    max_question_chars: int = _setting(200_000, "The longest question, pasted tables included.", gt=0)
    memory_mb: int = _setting(2048, "Memory for one program, query or file parser.", ge=256)
    unconfined_python: bool = _setting(False, "Run Python programs where there is no sandbox. For trusted use only.")
    chromium: str | None = _setting(None, "Chromium's path if it is not on `PATH`, or `none` to do without it.")

    # Fetching
    allow_hosts: CommaList = _setting([], "Private or loopback hosts that may be fetched, as a comma list.")
    contact: str | None = _setting(None, "Your email address or URL, for the User-Agent. Wikipedia requires one.")
    max_fetch_mb: int = _setting(200, "The largest download, after decoding.", gt=0)
    s3_endpoint: str | None = _setting(None, "Another S3 endpoint.", "AWS_ENDPOINT_URL")
    s3_buckets: CommaList = _setting([], "Buckets that may use this machine's credentials. Others are anonymous.")
    spark_url: str | None = _setting(None, "A Spark Connect server (`sc://host:port`) for SQL on remote data sets.")
    spark_paths: CommaList = _setting(
        [], "Where that cluster sees a bucket, as `bucket=/mnt/lake` or `bucket=hdfs://…`. Others are read by `s3a://`."
    )

    # The service
    api_token: SecretStr | None = _setting(None, "When set, requests need it as a bearer token.")
    server_names: CommaList = _setting([], "Host names, besides its own, under which a loopback server is reached.")
    max_upload_mb: int = _setting(1024, "The largest request body.", gt=0)
    max_files: int = _setting(1000, "The most files in one request.", gt=0)
    max_runs: int = _setting(8, "Runs at a time.", gt=0)
    max_queue: int = _setting(32, "Runs that may wait for their turn.", ge=0)
    keep_days: float = _setting(14, "Run records older than this are removed.", gt=0)
    keep_mb: int = _setting(2048, "Past this total, the oldest run records are removed.", gt=0)

    @field_validator("allow_hosts", "s3_buckets", "spark_paths", "server_names", mode="before")
    @classmethod
    def _split(cls, value: Any) -> Any:
        return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value

    @property
    def web_contact(self) -> str | None:
        """What fetched sites are told: the contact that was given, or else the server's own public name."""
        return self.contact or next(
            (f"https://{name}/" for name in self.server_names if _PUBLIC_NAME.fullmatch(name)), None
        )

    @property
    def has_model(self) -> bool:
        """Whether runs may call a model."""
        return self.planner != "builtin" and bool(self.openai_api_key or self.openai_base_url or self.azure_endpoint)
