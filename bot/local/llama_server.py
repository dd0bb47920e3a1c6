"""Runs llama.cpp's server on a free loopback port, behind a key that only this process knows."""

import hashlib
import json
import os
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from bot.local.catalog import LocalModel
from bot.local.child import Child, start_child
from bot.local.llama_package import LlamaPackage
from bot.local.machine import usable_cores
from tools.core.config import SettingsError

BATCH_TOKENS = 128  # Between batches, the server reports progress and notices that a request was given up.
ENVIRONMENT = {
    "GGML_NO_BACKTRACE": "1",  # Otherwise a crash starts a debugger, which buries its cause.
    # By default a thread spins for milliseconds when it waits, which crawls if anything else needs a core.
    "GOMP_SPINCOUNT": "3000",
    # The weights load faster into huge pages, which many Linux systems give only to a program that asks.
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
}


@dataclass(frozen=True)
class LlamaServer:
    url: str
    key: str
    identity: str  # It changes with anything that would make a saved prompt wrong.
    saved_prompts: Path
    child: Child


@asynccontextmanager
async def llama_server(model: LocalModel, llama: LlamaPackage, weights: Path) -> AsyncIterator[LlamaServer]:
    key, saved_prompts = secrets.token_urlsafe(32), weights.with_name("prompts")
    saved_prompts.mkdir(mode=0o700, exist_ok=True)
    shape = {"n_ctx": model.context_tokens, "n_parallel": 1, "chat_template": model.template}
    options = shape | {
        "hostnames": ["127.0.0.1"],
        "port": 0,
        "api_keys": [key],
        "ui": False,
        "offline": True,
        "use_jinja": True,
        "warmup": False,
        "n_batch": BATCH_TOKENS,
        "cache_ram_mib": 0,  # Otherwise the server itself moves prompts in and out of its slot.
        "slot_save_path": f"{saved_prompts}/",
    }
    arguments = {"llama": llama.model_dump(), "weights": str(weights), "threads": usable_cores()}
    environment = ENVIRONMENT | os.environ
    async with start_child("bot.local.llama_child", arguments | {"options": options}, environment) as child:
        if not (started := await child.next_event()):
            raise SettingsError(
                f"llama.cpp could not load the model ({child.cause_of_end()}). "
                f"If {weights} is damaged, delete it."
            )
        identity = _identity(weights, started["build"], shape)
        yield LlamaServer(started["url"], key, identity, saved_prompts, child)


def _identity(weights: Path, *facts: object) -> str:
    file = weights.stat()
    return hashlib.sha256(
        json.dumps([weights.name, file.st_size, file.st_mtime_ns, *facts]).encode()
    ).hexdigest()
