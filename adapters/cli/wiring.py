"""Begin a command: read the settings and the user's name, and start a local model."""

import getpass
import os
from contextlib import AbstractAsyncContextManager, nullcontext, suppress

from adapters.common.extras import reveal_extras, without_extras
from adapters.platforms import load_settings, settings_schema
from adapters.terminal.spec import TERMINAL
from bot.core.logs import set_up_logging
from bot.local.progress import SetupProgress
from bot.local.ready import LoadingModel
from bot.settings.load import Config
from tools.core.config import SettingsError

_exported: set[str] = set()  # These variables came into the environment from .env.


def start(log_level: str | None = None, *, quiet: bool = False) -> Config:
    """Read the settings and set up the log. A quiet command logs only errors, unless a level is set."""
    adopt(config := read_settings(), log_level, quiet=quiet)
    return config


def read_settings() -> Config:
    """Read the settings, without letting what an earlier .env exported override today's."""
    return load_settings(environment={name: it for name, it in os.environ.items() if name not in _exported})


def adopt(config: Config, log_level: str | None = None, *, quiet: bool = False) -> None:
    """Set up the log, and export the rest of .env for libraries and custom tools, such as HTTPS_PROXY."""
    reveal_extras()
    for name in _exported - config.environment.keys():
        os.environ.pop(name, None)
        _exported.remove(name)
    for name in (
        config.environment.keys() - settings_schema().variables.names - (os.environ.keys() - _exported)
    ):
        with suppress(ValueError):  # The value has a NUL, which no environment can hold.
            os.environ[name] = config.environment[name]
            _exported.add(name)
    server = config.settings.server
    default = "error" if quiet and "log_level" not in server.model_fields_set else server.log_level
    set_up_logging(server.log_format, log_level or default, config.mask)


def start_model(
    config: Config, progress: SetupProgress, *, local: bool
) -> AbstractAsyncContextManager[LoadingModel | None]:
    """Begin to load the model for `--local`. Any other model needs no start."""
    if not local:
        return nullcontext()
    with without_extras():
        from bot.local.model import start_local_model  # Only `--local` needs what it imports.

    return start_local_model(config, progress)


def terminal_user(given: str | None = None) -> str:
    """Return the NAME of the id terminal:NAME, from `--user` or else from the login."""
    if not given:
        return getpass.getuser()
    user = given.strip().removeprefix(f"{TERMINAL}:")
    if len(user.split()) != 1 or ":" in user:
        raise SettingsError("--user takes one word with no colon, such as ada.")
    return user
