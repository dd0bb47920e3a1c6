"""The Alertmanager pack, which lists, adds and ends silences through version 2 of its API."""

import json
import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import TypeVar

import httpx
from pydantic import AwareDatetime, BaseModel, Field, TypeAdapter, ValidationError

from ponderbot.context import ToolContext
from ponderbot.definition import Effect, Tool, ToolError
from tools.core.http_client import read_up_to
from tools.core.phrases import phrase
from tools.core.text import one_line
from tools.ops.errors import interruption_error
from tools.ops.output import MaskFunction
from tools.ops.pack_settings import AlertmanagerPack
from tools.ops.packs.factory import count_parameter, read_only_tool, write_tool
from tools.ops.parameters import Parameter
from tools.ops.request import status_error, status_line, stream_response

T = TypeVar("T")
SILENCE = "alertmanager_silence"
MAX_MINUTES = 30 * 24 * 60
_MAX_RESPONSE_BYTES = 20 << 20
_MATCHER = re.compile(r'\s*([\w.-]+)\s*=\s*("(?:[^"\\]|\\.)*"|[^\s,"~]+)\s*(?:,|$|(?<=\s))')
_BAD_MATCHERS = phrase('Write each label once, with its exact value: alertname="DiskFull", host="db-7"')


class _Matcher(BaseModel):
    name: str
    value: str
    is_regex: bool = Field(False, alias="isRegex")
    is_equal: bool = Field(True, alias="isEqual")

    def __str__(self) -> str:
        signs = ("=~", "!~") if self.is_regex else ("=", "!=")
        return f"{self.name}{signs[not self.is_equal]}{json.dumps(self.value, ensure_ascii=False)}"


class _Silence(BaseModel):
    id: str
    matchers: list[_Matcher]
    status: dict[str, str]
    ends: AwareDatetime = Field(alias="endsAt")
    author: str = Field(alias="createdBy")
    comment: str

    @property
    def matching(self) -> str:
        return ", ".join(sorted(map(str, self.matchers)))


class _Created(BaseModel):
    id: str = Field(alias="silenceID")


def alertmanager_tools(pack: AlertmanagerPack, mask: MaskFunction) -> list[Tool]:
    about = "List the silences in Alertmanager that have not ended."
    listing = read_only_tool("alertmanager_silences", about, partial(list_silences, pack, mask), pack, mask)
    writes = [
        write_tool(
            SILENCE,
            "Mute the alerts that have all of these labels, for a while.",
            partial(_silence, pack),
            pack,
            matchers=Parameter(description='Such as: alertname="DiskFull", host="db-7"'),
            minutes=count_parameter(60, MAX_MINUTES),
            comment=Parameter(default="", description="Why"),
        ),
        write_tool(
            "alertmanager_unsilence",
            "End a silence now.",
            partial(_unsilence, pack),
            pack,
            id=Parameter(pattern=r"[0-9a-f-]{36}", description="The silence's id"),
        ),
    ]
    return [listing] if pack.read_only else [listing, *writes]


def write_matchers(labels: Mapping[str, str]) -> str:
    return ", ".join(sorted(f"{name}={json.dumps(it, ensure_ascii=False)}" for name, it in labels.items()))


def read_matchers(text: str) -> dict[str, str]:
    """Read a silence's matchers. Only exact values are taken, so that an approver can see its reach."""
    text, labels, at = text.strip().removeprefix("{").removesuffix("}"), dict[str, str](), 0
    while at < len(text) or not labels:
        if not (found := _MATCHER.match(text, at)) or found[1] in labels:
            raise ToolError(_BAD_MATCHERS)
        try:
            labels[found[1]] = json.loads(found[2]) if found[2].startswith('"') else found[2]
        except ValueError:
            raise ToolError(_BAD_MATCHERS) from None
        at = found.end()
    return labels


async def list_silences(pack: AlertmanagerPack, mask: MaskFunction = str) -> str:
    lines = (
        f"{it.id} {it.status.get('state')} until {_time(it.ends)}: {it.matching}; by {it.author}: "
        + one_line(mask(it.comment), 300)
        for it in await _silences(pack)
    )
    return "\n".join(lines) or "Nothing is silenced."


async def _silence(
    pack: AlertmanagerPack, context: ToolContext, matchers: str, minutes: int, comment: str
) -> str:
    labels, now = read_matchers(matchers), datetime.now(UTC)
    matching, ends = write_matchers(labels), now + timedelta(minutes=minutes)
    for it in await _silences(pack):
        # Two people often press at once, and ending one of two silences would change nothing.
        lasts = it.status.get("state") == "active" and it.ends > ends - timedelta(minutes=minutes / 20)
        if lasts and it.matching == matching:
            return phrase(
                "This is silenced already, until {time}. The silence's id is {id}.",
                time=_time(it.ends),
                id=it.id,
            )
    silence = {
        "matchers": [{"name": name, "value": value, "isRegex": False} for name, value in labels.items()],
        "startsAt": now.isoformat(),
        "endsAt": ends.isoformat(),
        "createdBy": context.asker,
        "comment": comment or "Silenced through Ponder",
    }
    created = _parse(_Created, await _send(pack, "POST", "silences", silence), "write")
    return phrase(
        "Silenced until {time}: {matchers}. The silence's id is {id}.",
        time=_time(ends),
        matchers=matching,
        id=created.id,
    )


async def _unsilence(pack: AlertmanagerPack, context: ToolContext, id: str) -> str:
    await _send(pack, "DELETE", f"silence/{id}")
    return phrase("The silence has ended.")


async def _silences(pack: AlertmanagerPack) -> list[_Silence]:
    silences = _parse(list[_Silence], await _send(pack, "GET", "silences"), "read")
    return [it for it in silences if it.status.get("state") != "expired"]


async def _send(pack: AlertmanagerPack, method: str, path: str, content: object = None) -> bytes:
    url = pack.url.get_secret_value().rstrip("/").removesuffix("/api/v2")
    headers = {name: value.get_secret_value() for name, value in pack.headers.items()}
    request = httpx.Request(method, f"{url}/api/v2/{path}", headers=headers, json=content)
    effect: Effect = "read" if method == "GET" else "write"
    async with stream_response(request, pack.timeout_seconds, pack.ca_file, effect) as response:
        body = await read_up_to(_MAX_RESPONSE_BYTES, response.aiter_bytes())
    if len(body) > _MAX_RESPONSE_BYTES:
        raise interruption_error(effect, f"The answer is over {_MAX_RESPONSE_BYTES >> 20} MiB.")
    if response.is_success:
        return body
    problem = f"Alertmanager: {status_line(response)}. {body.decode(errors='replace')}".strip()
    raise status_error(response, effect, problem)


def _parse(kind: type[T], body: bytes, effect: Effect) -> T:
    try:
        return TypeAdapter(kind).validate_json(body)
    except ValidationError:
        raise interruption_error(effect, "That is not an answer of Alertmanager's API.") from None


def _time(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
