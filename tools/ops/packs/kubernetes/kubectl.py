"""Run kubectl against one cluster, within the namespaces that the settings allow."""

import asyncio
import re
from pathlib import Path
from typing import Any

from pydantic import SecretStr

from ponderbot.definition import ToolError
from tools.core.arguments import as_text
from tools.ops.commands import run_command
from tools.ops.output import MaskFunction
from tools.ops.pack_settings import KubernetesPack
from tools.ops.packs.factory import pack_command
from tools.ops.parameters import Parameter
from tools.ops.settings import CommandSettings

NAME = r"[a-z0-9][a-z0-9.-]{0,252}"
WORKLOADS = ("deployments", "statefulsets", "daemonsets")
MAX_CONCURRENT = 6  # each kubectl takes tens of megabytes
# How kubectl finds its settings, a sign-in plugin, a proxy and, in a pod, the cluster.
_INHERITED = (
    *("HOME", "PATH", "KUBECONFIG", "KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"),
    *("HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"),
)


def kubectl_command(pack: KubernetesPack, words: list[str], **fields: Any) -> CommandSettings:
    run = ["kubectl", *([f"--context={pack.context}"] if pack.context else []), *words]
    command = pack_command(pack, run=run, inherit_env=_INHERITED, **fields)
    kubeconfig = {"KUBECONFIG": SecretStr(str(pack.kubeconfig))} if pack.kubeconfig else {}
    # Copied in, since validating them again would look for references in their values.
    return command.model_copy(update={"env": pack.env | kubeconfig})


def has_wildcard(pack: KubernetesPack) -> bool:
    return any("*" in name for name in pack.namespaces)


def namespace_parameter(pack: KubernetesPack, **fields: Any) -> Parameter:
    if not has_wildcard(pack):
        return Parameter(choices=pack.namespaces, **fields)
    return Parameter(pattern=_pattern(pack), description=f"One of: {', '.join(pack.namespaces)}", **fields)


def _pattern(pack: KubernetesPack) -> str:
    return "|".join(name.replace("*", "[a-z0-9-]*") for name in pack.namespaces)


class Kubectl:
    """A reader of one cluster. Whatever it is given has been checked against its parameter."""

    def __init__(self, pack: KubernetesPack, folder: Path, mask: MaskFunction) -> None:
        # The operator's limit is for the tool's result, which is cut only after it has been sorted.
        self.pack = pack.model_copy(update={"output_characters": None})
        self._folder, self._mask = folder, mask
        self._slots = asyncio.Semaphore(MAX_CONCURRENT)

    async def read(self, *words: str, **options: object) -> str:
        """Return the output. Each option is one argument, `--name=value`, and None leaves it out."""
        flags = [
            f"--{name.replace('_', '-')}={as_text(it)}" for name, it in options.items() if it is not None
        ]
        async with self._slots:
            command = kubectl_command(self.pack, [*words, *flags])
            return await run_command(command, {}, self._folder, self._mask)

    async def get(self, kinds: str, namespace: str | None, **options: object) -> str:
        """List a namespace. With None it lists all, and the caller must drop what `allows` refuses."""
        if namespace is None:
            return await self.read("get", kinds, "--all-namespaces", **options)
        return await self.read("get", kinds, namespace=namespace, **options)

    def one(self, namespace: str | None) -> str:
        """Return the namespace. Refuse None, for which kubectl would take the one in its kubeconfig."""
        if namespace is None:
            raise ToolError(f"namespace is missing (one of: {', '.join(self.pack.namespaces)})")
        return namespace

    def allows(self, namespace: str) -> bool:
        return bool(re.fullmatch(_pattern(self.pack), namespace))
