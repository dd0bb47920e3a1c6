"""What `ponder doctor` and `ponder init` check of Slack. Nothing is posted and no socket is opened."""

import json
from collections.abc import Sequence
from importlib.resources import files
from urllib.parse import quote, urlencode

from adapters.slack.connection import connect
from adapters.slack.errors import NotInChannel
from adapters.slack.platform import SlackPlatform
from adapters.slack.settings import GROUP_PREFIX, SlackSettings
from adapters.slack.shortcuts import SUMMARISE
from bot.core.findings import Finding
from bot.core.platform import BadContent, PlatformError
from bot.core.reply import Button, Reply
from bot.core.steps import Step
from tools.core.config import SettingsError

MANIFEST = json.loads(files(__package__).joinpath("manifest.json").read_text())
SCOPE_USES = {
    "app_mentions:read": "mentions",
    "channels:history": "threads and read_channel in public channels",
    "channels:read": "knowledge in public channels, and reading them from elsewhere",
    "chat:write": "replies",
    "commands": "/ponder",
    "files:read": "attachments",
    "files:write": "files in replies",
    "groups:history": "threads and read_channel in private channels",
    "groups:read": "knowledge in private channels, and reading them from a member's DM",
    "im:history": "direct messages",
    "im:write": "writing to one person",
    "mpim:history": "threads and read_channel in group DMs",
    "mpim:read": "knowledge and other channels in group DMs",
    "usergroups:read": "user groups in roles",
    "users:read": "names, time zones and telling members from guests",
}
OPTIONAL_SCOPES = {"channels:read", "groups:read", "mpim:read"}  # Apps of release 0.1.0 lack them.
APP_TOKEN_REMEDY = (
    "Under Basic Information > App-Level Tokens, make a token with the scope connections:write, "
    "and set it as SLACK_APP_TOKEN."
)
SHORTCUT_NOTE = (
    "not checked: a bot's token cannot read the app's settings. If a message's menu lacks "
    f"Summarise thread, add it under Interactivity & Shortcuts, on messages, with the callback ID {SUMMARISE}"
)
SAMPLE_REPLY = Reply(
    "**42**, from `6*7`:\n\n| a | b |\n|---|---|\n| 6 | 7 |",
    [
        Step(
            thought="Multiply.",
            tool="calculator",
            arguments={"expression": "6*7"},
            result="42",
            outcome="done",
        )
    ],
    [Button("Full trace", "trace", "sample")],
    rated_run="sample",
)


def manifest_link() -> str:
    """Return a link that opens Slack's form for a new app, already filled in."""
    manifest = json.dumps(MANIFEST, separators=(",", ":"))
    return "https://api.slack.com/apps?" + urlencode(
        {"new_app": 1, "manifest_json": manifest}, quote_via=quote
    )


async def checkup(settings: SlackSettings) -> list[Finding]:
    try:
        async with connect(settings) as platform:
            who = f"@{platform.identity['user']} in {platform.identity['team']}"
            token = Finding("Slack token", True, who)
            return [
                token,
                _check_scopes(platform),
                await _check_events(platform, settings),
                Finding("Slack shortcut", True, SHORTCUT_NOTE),
                await _check_formatting(platform),
            ]
    except SettingsError as error:
        remedy = "Copy the Bot User OAuth Token from the app's OAuth & Permissions page into SLACK_BOT_TOKEN."
        if "SLACK_API_URL" in str(error):
            remedy = "Check the network and any proxy; unset SLACK_API_URL to use Slack itself."
        return [Finding("Slack token", False, str(error), remedy)]


async def check_membership(settings: SlackSettings, channels: Sequence[str]) -> list[Finding]:
    async with connect(settings) as platform:
        return [await _check_member(platform, it) for it in channels if not it.startswith("slack:D")]


async def _check_member(platform: SlackPlatform, channel: str) -> Finding:
    remedy = "Check the channel's id, and /invite the bot there."
    try:
        if await platform.is_member(channel, platform.identity["user_id"]):
            return Finding("Channels", True, f"the bot is in {channel}")
    except NotInChannel:
        pass
    except PlatformError as error:  # Posting needs none of the scopes that this question does.
        return Finding("Channels", True, f"{channel} was not checked: {error}")
    return Finding("Channels", False, f"the bot is not in {channel}", remedy)


async def check_people(settings: SlackSettings, people: Sequence[str]) -> list[Finding]:
    """Look up each Slack user and user group among `people`."""
    async with connect(settings) as platform:
        for person in people:
            if person.startswith(GROUP_PREFIX):
                known = bool(await platform.group_members(person))
            else:
                is_user = person.startswith("slack:") and person != "slack:*"
                known = not is_user or bool((await platform.profile(person)).name)
            if not known:
                return [Finding("Access", False, f"Slack knows nobody as {person}")]
    return [Finding("Access", True, ", ".join(people))]


def _check_scopes(platform: SlackPlatform) -> Finding:
    listed = platform.identity.headers.get("X-OAuth-Scopes")
    if listed is None:
        return Finding("Slack scopes", True, "not checked: the server does not list them")
    granted = {scope.strip() for scope in listed.split(",")}
    if missing := [scope for scope in MANIFEST["oauth_config"]["scopes"]["bot"] if scope not in granted]:
        remedy = "Add them under OAuth & Permissions > Bot Token Scopes, then reinstall the app."
        text = "missing " + "; ".join(f"{scope}, for {SCOPE_USES[scope]}" for scope in missing)
        if set(missing) <= OPTIONAL_SCOPES:
            return Finding("Slack scopes", True, f"{text}. Without them a place reads only itself. {remedy}")
        return Finding("Slack scopes", False, text, remedy)
    return Finding("Slack scopes", True, "all are granted")


async def _check_events(platform: SlackPlatform, settings: SlackSettings) -> Finding:
    if settings.app_token:
        try:
            await platform.client.apps_connections_open(app_token=settings.app_token.get_secret_value())
        except PlatformError as error:
            return Finding("Slack events", False, f"SLACK_APP_TOKEN did not work: {error}", APP_TOKEN_REMEDY)
        return Finding("Slack events", True, "Socket Mode")
    if settings.signing_secret:
        return Finding(
            "Slack events", True, "over HTTP at /slack; only a request from Slack can prove the secret"
        )
    return Finding(
        "Slack events", False, "neither SLACK_APP_TOKEN nor SLACK_SIGNING_SECRET is set", APP_TOKEN_REMEDY
    )


async def _check_formatting(platform: SlackPlatform) -> Finding:
    try:
        await platform.client.blocks_validate(blocks=platform.render(SAMPLE_REPLY)[0].content.blocks)
    except BadContent as error:
        remedy = "A reply that Slack refuses arrives as plain text, without its trace. Upgrade Ponder."
        return Finding("Slack formatting", False, f"a sample reply did not pass: {error}", remedy)
    except PlatformError as error:
        return Finding("Slack formatting", True, f"not checked: blocks.validate is not available ({error})")
    return Finding("Slack formatting", True, "a sample reply is valid")
