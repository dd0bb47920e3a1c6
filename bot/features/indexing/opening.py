"""Open the source that a table of the settings describes."""

import re
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

from bot.core.platform import Platform
from bot.core.secrets import Mask
from bot.features.indexing.channels import Channels
from bot.features.indexing.folder import Folder
from bot.features.indexing.git import Git
from bot.features.indexing.local_sources import is_local
from bot.features.indexing.repository import Repository
from bot.features.indexing.selection import Selection
from bot.features.indexing.source import Source, SourceError
from bot.local.server import data_folder
from bot.settings.knowledge import KnowledgeSource
from bot.settings.load import Config
from tools.core.http_client import http_client
from tools.ops.fields import reveal


@asynccontextmanager
async def open_source(config: Config, name: str, platforms: Mapping[str, Platform]) -> AsyncIterator[Source]:
    table, megabytes = config.settings.knowledge[name], config.settings.limits.file_megabytes
    selection = Selection(table.include, excluded_from(config, name))
    if table.path:
        yield Folder(table.path, selection, table.link, megabytes, _avoided(config))
    elif table.git:
        git = Git(str(reveal(table.git)), str(reveal(table.token) or ""), config.folder, config.environment)
        async with aclosing(Repository(git, table, selection, megabytes)) as repository:
            yield repository
    elif table.urls:
        from bot.features.indexing.pages import Pages  # It imports the HTTP libraries.

        urls = [url.get_secret_value() for url in table.urls]
        headers = {header: value.get_secret_value() for header, value in table.headers.items()}
        async with http_client() as client:
            yield Pages(client, urls, headers, megabytes, Mask(config.secrets))
    elif slack := platforms.get("slack"):
        yield Channels(slack, table.slack_channels or (), table.days)
    else:
        raise SourceError("This process is not connected to Slack. It needs a SLACK_BOT_TOKEN that works.")


def settings_file(config: Config) -> Path:
    return config.folder / Path(config.environment.get("PONDER_CONFIG", "ponder.toml")).name


def excluded_from(config: Config, name: str) -> tuple[str, ...]:
    """Return a source's `exclude`, and the folders in its repository that other sources have."""
    table = config.settings.knowledge[name]
    if not table.git:
        return table.exclude
    own, prefix = _repository_of(table), f"{table.subfolder}/".lstrip("/")
    folders = (
        it.subfolder for it in config.settings.knowledge.values() if it.git and _repository_of(it) == own
    )
    inside = sorted(it.removeprefix(prefix) for it in folders if it and it.startswith(prefix))
    # As in a regular expression, a backslash makes a sign in a pattern literal.
    return *table.exclude, *(f"/{re.escape(folder)}/**" for folder in inside)


def _repository_of(table: KnowledgeSource) -> str:
    """Return the host and path, which are the same whatever the protocol and the credentials."""
    address = re.sub(r"^(\w+://)?([^/]*@)?", "", str(reveal(table.git)).lower())
    return address.replace(":", "/").rstrip("/").removesuffix(".git")


def _avoided(config: Config) -> list[Path]:
    """Return Ponder's own files, and the folders of the sources, each of which has its own audience."""
    sources = config.settings.knowledge.items()
    folders = [table.path for name, table in sources if table.path and not is_local(name)]
    return [settings_file(config), data_folder(config.settings.server.data_dir), *folders]
