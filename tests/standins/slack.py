"""Slack's Web API, with its documented and its measured limits."""

import html
import json
import re
import time
import unicodedata
from itertools import takewhile

from aiohttp import web

from tests.standins.base import RETRY_AFTER, Json, Post, Refusal, SentFile, require
from tests.standins.slack_blocks import PING, check_blocks, descend, is_folded, words
from tests.standins.slack_channels import Conversations, page
from tests.standins.slack_events import (
    APP_TOKEN,
    BOT_ID,
    BOT_TOKEN,
    BOT_USER,
    SIGNING_SECRET,
    TEAM,
)

__all__ = ["APP_TOKEN", "BOT_ID", "BOT_TOKEN", "BOT_USER", "SIGNING_SECRET", "TEAM", "Slack"]

EDITS_PER_MINUTE = DELETES_PER_MINUTE = 50
OPEN_TO_ALL = ("conversations.info", "conversations.members")  # The bot need not be in a public channel.
NEEDS = {  # the scope of each method that needs one and the same everywhere
    **dict.fromkeys(("chat.postMessage", "chat.postEphemeral", "chat.update", "chat.delete"), "chat:write"),
    **dict.fromkeys(("files.getUploadURLExternal", "files.completeUploadExternal"), "files:write"),
    "assistant.threads.setStatus": "chat:write",
    "conversations.open": "im:write",
    "files.info": "files:read",
    "usergroups.users.list": "usergroups:read",
    "users.info": "users:read",
    "users.list": "users:read",
}
SCOPES = (
    "app_mentions:read channels:history chat:write commands files:read files:write groups:history "
    "im:history im:write mpim:history usergroups:read users:read channels:read groups:read mpim:read"
)


def stored_bytes(text: str) -> int:
    """Slack stores an emoji as a short code, for which its Unicode name stands in here."""
    return sum(len(unicodedata.name(c, "")) + 2 if c >= "\U0001f300" else len(c.encode()) for c in text)


class Slack(Conversations):
    def __init__(self) -> None:
        super().__init__()
        self.views: list[Json] = []
        self.uploads: list[bytes] = []
        self.staged: dict[str, Json] = {}  # These uploads have not been completed.
        self.is_scanning = False  # A shared file does not show in the history yet.
        self.files: dict[str, tuple[Json, bytes]] = {}
        self.groups: dict[str, list[int]] = {}  # "S1": the numbers of its people
        self.guests: set[int] = set()
        self.deactivated: set[int] = set()
        self.outsiders: set[int] = set()  # from another workspace, by Slack Connect
        self.threadless: set[str] = set()  # channels whose posting permissions allow no threads
        self.scopes = set(SCOPES.split())
        self.refuse_blocks = False
        self.markdown_by_response_url = True  # incoming webhooks answer it with a bare 500
        self.latest_page_first = False
        self.grid: dict[int, list[str]] = {}  # on Enterprise Grid, each person's workspaces
        self.edits_per_minute = EDITS_PER_MINUTE
        self.deletes_per_minute = DELETES_PER_MINUTE
        self.status_lines: dict[tuple[str, str], str] = {}  # These show now, by channel and thread.
        self.app.router.add_route("*", "/api/{method}", self.api)
        self.app.router.add_post("/respond/{channel}/{user}", self.respond)
        self.app.router.add_post("/upload/{id}", self.upload)
        self.app.router.add_get("/files/{id}", self.download)

    @property
    def env(self) -> dict[str, str]:
        return {
            "SLACK_BOT_TOKEN": BOT_TOKEN,
            "SLACK_APP_TOKEN": APP_TOKEN,
            "SLACK_API_URL": f"{self.url}/api/",
        }

    def file(self, name: str, content: bytes, media_type: str = "text/plain") -> Json:
        """An entry for a message's `files`."""
        file = {"id": f"F{next(self.counter)}", "name": name, "mimetype": media_type, "size": len(content)}
        file["url_private"] = file["url_private_download"] = f"{self.url}/files/{file['id']}"
        self.files[file["id"]] = file, content
        return file

    async def dm_file(
        self, user: int, text: str, name: str, content: bytes, media_type: str = "text/plain"
    ) -> str:
        files = [self.file(name, content, media_type)]
        return await self.say(
            f"D{user:08d}", user, html.escape(text, quote=False), subtype="file_share", files=files
        )

    async def download(self, request: web.Request) -> web.Response:
        if request.headers.get("Authorization") != f"Bearer {BOT_TOKEN}" or "files:read" not in self.scopes:
            return web.Response(text="<!DOCTYPE html><title>Sign in</title>", content_type="text/html")
        file, content = self.files[request.match_info["id"]]
        return web.Response(body=content, content_type=file["mimetype"])

    async def api(self, request: web.Request) -> web.Response:
        method = request.match_info["method"]
        body = await request.json() if request.content_type == "application/json" else await request.post()
        args: Json = {**request.query, **body}
        for key in ("blocks", "metadata", "view", "files"):
            if isinstance(args.get(key), str):
                args[key] = json.loads(args[key])
        fault = self.fault(method)
        if fault == "429" or self.over_limit(method):
            self.calls.pop()
            self.refused.append(f"{method}: ratelimited")
            return web.json_response(
                {"ok": False, "error": "ratelimited"}, status=429, headers={"Retry-After": str(RETRY_AFTER)}
            )
        if fault == "500":
            return web.Response(status=500)
        try:
            handler = getattr(self, "api_" + method.replace(".", "_"), None)
            require(handler, "unknown_method")
            token = request.headers.get("Authorization", "").removeprefix("Bearer ") or args.get("token")
            require(token in (APP_TOKEN, BOT_TOKEN), "invalid_auth")
            require((token == APP_TOKEN) == (method == "apps.connections.open"), "not_allowed_token_type")
            if method in NEEDS:
                self.require_scope(NEEDS[method])
            require(method not in self.refuse, self.refuse.get(method, ""))
            require(fault != "block_mismatch", "block_mismatch")
            if method.startswith(("chat.", "conversations.")) and method not in OPEN_TO_ALL:
                require(args.get("channel") not in self.not_in, "not_in_channel")
            result = {"ok": True, **handler(args)}
        except Refusal as refusal:
            self.refused.append(f"{method}: {refusal}")
            code, _, why = str(refusal).partition(": ")
            details = {"needed": why} if code == "missing_scope" else {"errors": [why]}
            result = {"ok": False, "error": code, **(details if why else {})}
        if fault == "drop" and request.transport:
            request.transport.abort()
        return web.json_response(result, headers={"X-OAuth-Scopes": ",".join(sorted(self.scopes))})

    def over_limit(self, method: str) -> bool:
        limits = {"chat.update": self.edits_per_minute, "chat.delete": self.deletes_per_minute}
        if method not in limits:
            return False
        since = time.monotonic() - 60
        recent = takewhile(lambda call: call[0] > since, reversed(self.calls))
        return sum(name == method for _, name in recent) > limits[method]

    def fill(self, post: Post, args: Json) -> Json:
        text, blocks = args.get("text") or "", args.get("blocks") or []
        require(text or blocks, "no_text")
        require(not (blocks and self.refuse_blocks), "invalid_blocks")
        check_blocks(blocks)
        nodes = descend(blocks)
        parsed = [text, *(node["text"] for node in nodes if node.get("type") in ("markdown", "mrkdwn"))]
        post.pings |= any(map(PING.search, parsed)) or any(node.get("type") == "broadcast" for node in nodes)
        post.shown = words([b for b in blocks if not is_folded(b)]) if blocks else html.unescape(text)[:40000]
        post.folded = words([b for b in blocks if is_folded(b)])
        post.buttons = {node["text"]["text"]: node for node in nodes if node.get("type") == "button"}
        post.raw |= {"text": text, "blocks": blocks}
        if re.fullmatch(r"[\w-]+", (args.get("metadata") or {}).get("event_type", "")):
            post.raw["metadata"] = args["metadata"]
        post.changed = time.monotonic()
        return {"channel": post.place, "ts": post.id, "message_ts": post.id, "message": self.as_message(post)}

    def find(self, args: Json) -> Post:
        post = next((p for p in self.posts if (p.place, p.id) == (args.get("channel"), args.get("ts"))), None)
        require(post and not post.only_for, "message_not_found")
        return post

    def api_chat_postMessage(self, args: Json, only_for: str | None = None) -> Json:
        require(args.get("channel"), "channel_not_found")
        if args.get("thread_ts"):
            require(args["channel"] not in self.threadless, "restricted_action_non_threadable_channel")
        post = Post(
            self.stamp(), re.sub("^U", "D", args["channel"]), args.get("thread_ts"), only_for=only_for
        )
        result = self.fill(post, args)
        self.posts.append(post)
        if not only_for:
            self.status_lines.pop((post.place, post.thread), None)
            self.announce({**self.as_message(post), "channel": post.place, "event_ts": post.id})
        return result

    def api_chat_postEphemeral(self, args: Json) -> Json:
        return self.api_chat_postMessage(args, args["user"])

    def api_chat_update(self, args: Json) -> Json:
        require(stored_bytes(args.get("text") or "") <= 4000, "msg_too_long")
        post = self.find(args)
        post.edits += 1
        return self.fill(post, {"blocks": post.raw["blocks"], **args})  # blocks that are not named stay

    def api_chat_delete(self, args: Json) -> Json:
        self.delete(self.find(args))
        return {}

    def api_assistant_threads_setStatus(self, args: Json) -> Json:
        require(args.get("channel_id") and args.get("thread_ts") and "status" in args, "invalid_arguments")
        loading = args.get("loading_messages") or []
        require(len(loading) <= 10 and all(0 < len(text) <= 50 for text in loading), "invalid_arguments")
        self.statuses.append((args["channel_id"], args["status"]))
        self.status_lines[thread := (args["channel_id"], args["thread_ts"])] = args["status"]
        if not args["status"]:
            del self.status_lines[thread]
        return {}

    def api_conversations_open(self, args: Json) -> Json:
        return {"channel": {"id": "D" + args["users"][1:]}}

    def api_users_info(self, args: Json) -> Json:
        if args["user"] == BOT_USER:
            return {"user": {"id": BOT_USER, "team_id": TEAM, "name": "ponder", "is_bot": True}}
        require(args["user"][1:].isdigit(), "user_not_found")
        number = int(args["user"][1:])
        name, team = f"person{number}", "T2" if number in self.outsiders else TEAM
        person = {"id": args["user"], "team_id": team, "name": name, "real_name": name, "tz": "Europe/Berlin"}
        flags = dict.fromkeys(("is_bot", "is_restricted", "is_ultra_restricted", "deleted"), False)
        flags["is_restricted"], flags["deleted"] = number in self.guests, number in self.deactivated
        if number in self.grid:
            del person["team_id"]
            person["enterprise_user"] = {"enterprise_id": "E1", "teams": self.grid[number]}
        return {
            "user": {
                **person,
                **flags,
                **({"locale": self.languages.get(number, "en-US")} if args.get("include_locale") else {}),
                "profile": {"display_name": name, "real_name": name},
            }
        }

    def api_users_list(self, args: Json) -> Json:
        numbers = {number for channel in self.channels.values() for number in channel.members}
        users, more = page([BOT_USER, *map(self.user, sorted(numbers - self.outsiders))], args)
        return {"members": [self.api_users_info({"user": user})["user"] for user in users], **more}

    def api_usergroups_users_list(self, args: Json) -> Json:
        require(args["usergroup"] in self.groups, "no_such_subteam")
        return {"users": [self.user(number) for number in self.groups[args["usergroup"]]]}

    def api_files_info(self, args: Json) -> Json:
        require(args["file"] in self.files, "file_not_found")
        return {"file": self.files[args["file"]][0]}

    def api_auth_test(self, args: Json) -> Json:
        return {
            "url": self.url,
            "team": "t",
            "user": "ponder",
            "team_id": TEAM,
            "user_id": BOT_USER,
            "bot_id": BOT_ID,
        }

    def api_apps_connections_open(self, args: Json) -> Json:
        return {"url": self.url.replace("http", "ws") + "/socket"}

    def api_blocks_validate(self, args: Json) -> Json:
        require(not self.refuse_blocks, "invalid_blocks")
        check_blocks(args.get("blocks") or [])
        return {}

    def api_views_open(self, args: Json) -> Json:
        require(time.monotonic() < self.triggers.pop(args["trigger_id"], 0), "expired_trigger_id")
        require(len(args["view"]["title"]["text"]) <= 24, "invalid_arguments")
        check_blocks(args["view"]["blocks"], most=100)
        self.views.append(args["view"])
        return {"view": {"id": "V1"}}

    def api_files_getUploadURLExternal(self, args: Json) -> Json:
        require(args.get("filename") and int(args.get("length") or 0) > 0, "invalid_arguments")
        self.staged[key := f"F{next(self.counter)}"] = {"name": args["filename"], "size": int(args["length"])}
        return {"upload_url": f"{self.url}/upload/{key}", "file_id": key}

    def api_files_completeUploadExternal(self, args: Json) -> Json:
        """It works once for a file, and its answer does not name the message."""
        [key], channel, thread = (
            [file["id"] for file in args["files"]],
            args["channel_id"],
            args.get("thread_ts"),
        )
        require("data" in (file := self.staged.pop(key, {})), "file_not_found")
        require(channel not in self.not_in, "not_in_channel")
        require(not (thread and channel in self.threadless), "restricted_action_non_threadable_channel")
        self.sent_files.append(SentFile(file["name"], data := file.pop("data"), channel, thread))
        file |= {"id": key, "mimetype": "application/octet-stream", "url_private": f"{self.url}/files/{key}"}
        self.files[key] = file, data
        if not self.is_scanning:
            where = {"channel": channel, **({"thread_ts": thread} if thread else {})}
            self.said.append({"ts": self.stamp(), "user": BOT_USER, "text": "", "files": [file], **where})
        return {"files": args["files"]}

    async def upload(self, request: web.Request) -> web.Response:
        file, data = self.staged.get(request.match_info["id"]), await request.read()
        if self.fault("upload") == "500" or not file or file["size"] != len(data):
            return web.Response(status=500)
        self.uploads.append(file.setdefault("data", data))
        return web.Response(text=f"OK - {len(data)}")

    async def respond(self, request: web.Request) -> web.Response:
        args = await request.json() | {"channel": request.match_info["channel"]}
        if not self.markdown_by_response_url and any(b["type"] == "markdown" for b in args.get("blocks", ())):
            return web.Response(status=500)
        public = args.get("response_type") == "in_channel"
        pressed = next((post for post in self.posts if post.id == request.query.get("ts")), None)
        try:
            if pressed and args.get("replace_original"):
                self.fill(pressed, args)
            else:
                self.api_chat_postMessage(args, None if public else request.match_info["user"])
        except Refusal as refusal:
            return web.Response(status=400, text=str(refusal))
        return web.Response(text="ok")
