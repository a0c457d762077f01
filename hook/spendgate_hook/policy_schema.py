"""What policy.toml may say. The hook sees these shapes without importing them."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from spendgate_hook.money import MAX_USD


def _whole(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


Count = Annotated[int, Field(ge=0, le=10**9), BeforeValidator(_whole)]
Usd = Annotated[float, Field(ge=0, le=MAX_USD, allow_inf_nan=False)]
Name = Annotated[str, Field(pattern=r"[^\W_]")]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Limits(Table):
    session_calls: Count = 25
    call_usd: Usd | None = None
    session_usd: Usd | None = None
    day_usd: Usd | None = None
    month_usd: Usd | None = None


class AutoApprove(Table):
    tools: list[Name] = []
    max_usd: Usd = 0


class Tool(Table):
    count: Name | None = None
    count_list: Name | None = None
    max_count: Annotated[Count, Field(ge=1)] = 1
    required: list[Name] = []
    price_usd: Usd | None = None


class Replies(Table):
    job: list[Name] = []
    quote_usd: list[Name] = []
    quote_cents: list[Name] = []
    quote_micros: list[Name] = []
    final: list[Name] = []
    billed_usd: list[Name] = []
    billed_cents: list[Name] = []
    billed_micros: list[Name] = []
    refunded_usd: list[Name] = []
    refunded_cents: list[Name] = []
    refunded_micros: list[Name] = []
    status: list[Name] = []
    failed_statuses: list[str] = []
    error: list[Name] = []
    no_job_errors: list[str] = []


class Server(Table):
    names: list[Name] = []
    hosts: list[Name] = []
    result_hosts: list[Name] = []
    paid: list[Name] = []
    free: list[Name] = []
    required: list[Name] = []
    cap: Name | None = None
    key: Name | None = None
    preview: Name | None = None
    preview_tools: list[Name] | None = None
    price_usd: Usd | None = None
    tools: dict[Name, Tool] = {}
    replies: Replies = Replies()


class Command(Table):
    server: Name | None = None
    free: bool = False
    cap: Name | None = None
    preview: list[Name] = []
    price_usd: Usd | None = None


class PolicyFile(Table):
    timeout_s: Annotated[float, Field(ge=1, le=3600)] = 120
    when_no_console: Literal["wait", "deny", "ask"] = "wait"
    profiles: list[Literal["sume", "fal", "replicate", "elevenlabs", "higgsfield"]] = []
    notify: list[str] = []
    limits: Limits = Limits()
    auto_approve: AutoApprove = AutoApprove()
    servers: dict[Name, Server] = {}
    commands: dict[Name, Command] = {}


class Policy(PolicyFile):
    """The file merged with its profiles."""

    error: str | None = (
        None  # set while the file is broken; the rest then only tells paid from free
    )
