"""Settings. Each comes from a command's flag, else from the variable `HEADRACE_<NAME>`, else from its default."""

import getpass
import ipaddress
import os
import re
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    Field,
    HttpUrl,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    StringConstraints,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from headrace.model.addresses import HTTPS_RULE, is_loopback, mailbox, may_post_to
from headrace.model.errors import InvalidParameterError
from headrace.model.json import without_none
from headrace.model.limits import Quotas
from headrace.model.triggers import Backoff
from headrace.notify.message import MailServer, Outlets
from headrace.runtime.s3_tables import plain_location


def _local_user() -> str:
    try:
        return f"{getpass.getuser()}@localhost"
    except (KeyError, OSError):
        # A container can run under an id that has no name.
        return f"user{os.getuid()}@localhost"


def _address(url: str) -> str:
    return str(HttpUrl(url)).rstrip("/")


def database_url(url: str) -> str:
    scheme, _, rest = url.strip().partition("://")
    # SQLAlchemy's URLs name a driver, as in postgresql+psycopg2.
    if scheme.partition("+")[0] not in ("postgresql", "postgres"):
        raise ValueError("it must begin with postgresql://")
    return f"postgresql://{rest}"


def _sender(text: str) -> str:
    mailbox(text)
    return text


def _host(text: str) -> str:
    """Spelled as in a URL that has been parsed."""
    text = text.strip()
    with suppress(ValueError):
        return str(ipaddress.ip_address(text.strip("[]")))
    if not re.fullmatch(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?", text):
        raise ValueError(f"{text!r} is not a host's name or address alone, without a scheme, port or wildcard")
    return str(HttpUrl(f"http://{text}").host)


def _hosts(text: str) -> str:
    return " ".join(map(_host, text.replace(",", " ").split()))


_SMTP_PORTS = {"starttls": 587, "tls": 465, "none": 25}

Address = Annotated[str, AfterValidator(_address)]
# It has to fit in a header.
Secret = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[!-~]+$")]

# smtplib logs in with ASCII only.
Login = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[ -~]+$")]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="HEADRACE_", env_ignore_empty=True)

    home: Path = Path("~/.headrace")
    user: str = Field(default_factory=_local_user)
    slots: int = Field(default=max(8, os.cpu_count() or 1), ge=1)
    serverless_retry: bool = False
    skip_unsupported: bool = False
    mounts: bool = True
    secret_key: Secret | None = Field(default=None, repr=False)

    database: Annotated[str, AfterValidator(database_url)] | None = Field(default=None, repr=False)
    shared: Path | None = None
    tables: Annotated[str, AfterValidator(plain_location)] | None = None
    ray: Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[\w.\[\]:-]+:\d+$")] | None = None
    ray_resources: dict[str, dict[str, PositiveFloat]] = {}
    node_url: Address | None = None
    node_timeout_seconds: float = Field(default=20, ge=2, le=3_600)

    url: Address | None = None
    token: Secret | None = Field(default=None, repr=False)

    host: str = "127.0.0.1"
    port: int = Field(default=8420, ge=0, le=65535)
    public_url: Address | None = None
    tls_certificate: Path | None = None
    tls_key: Path | None = None
    admin_token: Secret | None = Field(default=None, repr=False)
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    rate_limits: bool = False
    trigger_poll_seconds: float = Field(default=10, ge=0.1, le=86_400)

    history_days: int = Field(default=60, ge=1, le=36_500)

    max_active_task_runs: PositiveInt = Quotas().max_active_task_runs
    max_active_parent_tasks: PositiveInt = Quotas().max_active_parent_tasks
    max_jobs: PositiveInt = Quotas().max_jobs
    max_jobs_created_per_hour: PositiveInt = Quotas().max_jobs_created_per_hour
    max_tables_per_trigger: PositiveInt = Quotas().max_tables_per_trigger

    backoff_free_failures: NonNegativeInt = Backoff().free_failures
    backoff_first_seconds: NonNegativeInt = Backoff().first_seconds
    backoff_longest_seconds: NonNegativeInt = Backoff().longest_seconds
    backoff_healthy_seconds: PositiveInt = Backoff().healthy_seconds

    smtp_host: Annotated[str, AfterValidator(_host)] | None = None
    smtp_port: int | None = Field(default=None, ge=1, le=65535)
    smtp_security: Literal["starttls", "tls", "none"] = "starttls"
    smtp_from: Annotated[str, AfterValidator(_sender)] | None = None
    smtp_user: Login | None = None
    smtp_password: Login | None = Field(default=None, repr=False)
    webhook_http_hosts: Annotated[str, AfterValidator(_hosts)] = ""
    pagerduty_url: Address = Outlets.pagerduty_url

    @property
    def outlets(self) -> Outlets:
        mail_server = None
        if self.smtp_host and self.smtp_from:
            port = self.smtp_port or _SMTP_PORTS[self.smtp_security]
            mail_server = MailServer(
                self.smtp_host, port, self.smtp_security, self.smtp_from, self.smtp_user, self.smtp_password
            )
        return Outlets(mail_server, frozenset(self.webhook_http_hosts.split()), self.pagerduty_url)

    @property
    def backoff(self) -> Backoff:
        return Backoff(**{field.name: getattr(self, f"backoff_{field.name}") for field in fields(Backoff)})

    @property
    def quotas(self) -> Quotas:
        return Quotas(**{field.name: getattr(self, field.name) for field in fields(Quotas)})

    @field_validator("home", "shared")
    @classmethod
    def _absolute(cls, folder: Path | None) -> Path | None:
        return folder and folder.expanduser().resolve()

    @field_validator("smtp_from")
    @classmethod
    def _has_sender(cls, sender: str | None, info: ValidationInfo) -> str | None:
        if info.data.get("smtp_host") and not sender:
            raise ValueError("the address that mail comes from is needed with HEADRACE_SMTP_HOST")
        return sender

    @field_validator("smtp_password")
    @classmethod
    def _can_log_in(cls, password: str | None, info: ValidationInfo) -> str | None:
        if bool(password) != bool(info.data.get("smtp_user")):
            raise ValueError("set it together with HEADRACE_SMTP_USER")
        host = info.data.get("smtp_host")
        if password and host and info.data.get("smtp_security") == "none" and not is_loopback(host):
            raise ValueError("it would cross the network in the clear; set HEADRACE_SMTP_SECURITY to starttls or tls")
        return password

    @field_validator("pagerduty_url")
    @classmethod
    def _is_private(cls, url: str, info: ValidationInfo) -> str:
        if not may_post_to(url, info.data.get("webhook_http_hosts", "").split()):
            raise ValueError(HTTPS_RULE)
        # As PagerDuty shows it beside an integration's key.
        return url.removesuffix("/v2/enqueue")


def load_settings(**flags: Any) -> Settings:
    """`--home` asks for work on that home, so it wins over HEADRACE_URL."""
    given = without_none(flags)
    if "home" in given:
        given["url"] = None
    try:
        return Settings(**given)
    except SettingsError as error:
        field = str(error).split('"')[1]
        raise InvalidParameterError(f"HEADRACE_{field.upper()}: it is not JSON ({error.__cause__}).") from None
    except ValidationError as error:
        name, message = error.errors()[0]["loc"][0], error.errors()[0]["msg"]
        source = f"--{name}" if flags.get(str(name)) is not None else f"HEADRACE_{name}".upper()
        raise InvalidParameterError(f"{source}: {message}.") from None
