"""The `[server]` table."""

from typing import Literal

from bot.settings.values import HostAndPort, RedisUrl
from tools.core.config import SettingsPath, Table

MIN_REDIS_VERSION = 7


class Server(Table):
    redis_url: RedisUrl | None = None
    """The address of Redis. Without it, Ponder starts an embedded server."""
    data_dir: SettingsPath | None = None
    """The folder for the embedded Redis server's files. Default: the user's data folder."""
    http: HostAndPort | None = None
    """The `host:port` for webhooks, health checks and metrics. Without it, no port is opened."""
    log_format: Literal["text", "json"] = "text"
    """The format of the log. JSON lines carry the run's id as a field."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """How much is logged. `debug` includes each full request to the model."""
