"""What makes Claude Code drop a whole settings file, as far as that is known."""

import json
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model, model_validator

from spendgate_hook.errors import GateError
from spendgate_hook.record import Json

_OPEN = ConfigDict(extra="allow", strict=True)


class Handler(BaseModel):
    model_config = _OPEN
    type: Literal["command", "prompt", "agent", "http", "mcp_tool"]
    command: str = ""
    timeout: Annotated[float, Field(gt=0)] = 1
    onFailure: Literal["block", "continue"] = "block"
    statusMessage: str = ""
    args: list[str] = []
    in_background: bool = Field(False, alias="async")

    @model_validator(mode="after")
    def _has_command(self) -> "Handler":
        if self.type == "command" and "command" not in self.model_fields_set:
            raise ValueError("a command hook needs a command")
        return self


class Matcher(BaseModel):
    model_config = _OPEN
    matcher: str = ""
    hooks: list[Handler]


class Hooks(BaseModel):
    model_config = _OPEN
    PreToolUse: list[Matcher] = []
    PermissionRequest: list[Matcher] = []


class Permissions(BaseModel):
    model_config = _OPEN
    allow: list[Any] = []
    ask: list[Any] = []
    deny: list[Any] = []
    additionalDirectories: list[str] = []
    defaultMode: Literal[
        "default", "manual", "acceptEdits", "plan", "auto", "dontAsk", "bypassPermissions"
    ] = "default"


class StatusLine(BaseModel):
    model_config = _OPEN
    type: Literal["command"]
    command: str


_TYPES = {"text": str, "switch": bool, "number": float, "texts": list[str], "object": dict}
_KEYS = tomllib.loads(Path(__file__).with_name("settings_keys.toml").read_text(encoding="utf-8"))
_FIELDS: Json = {name: (_TYPES[kind], None) for kind in _KEYS for name in _KEYS[kind].split()}
Settings = create_model(
    "Settings",
    __config__=_OPEN,
    hooks=(Hooks, None),
    permissions=(Permissions, None),
    statusLine=(StatusLine, None),
    cleanupPeriodDays=(Annotated[float, Field(ge=1, multiple_of=1, allow_inf_nan=False)], None),
    **_FIELDS,
)


def parse_settings(data: bytes, path: str) -> Json:
    """Return a settings file's content, or raise with the place of its fault."""

    def refuse(constant: str) -> None:
        raise GateError(f"{path} is not valid JSON: it holds {constant}.")

    try:
        settings: Json = json.loads(
            data.decode("utf-8-sig").rstrip() or "{}", parse_constant=refuse
        )
        Settings.model_validate(settings)
    except UnicodeDecodeError:
        raise GateError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except json.JSONDecodeError as error:
        raise GateError(
            f"{path} is not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}. "
            "Comments and trailing commas are not allowed."
        ) from None
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"])) or "the top level"
        what = (
            "should be an object"
            if fault["type"] == "model_type"
            else fault["msg"].removeprefix("Input ")
        )
        raise GateError(f"{path} has a bad value at {place}: {what}.") from None
    return settings
