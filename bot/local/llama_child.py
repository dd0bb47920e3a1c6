"""The process that is llama.cpp's server. See `llama_server.py`."""

import ctypes
import importlib
import sys
import threading
from typing import Any

from bot.local.child_main import Report, run_as_child

PACKAGE = "xllamacpp"
ERRORS_ONLY = 1
MATCHED_TOKENS = 2
GUESSED_TOKENS = 3  # With the one that is known, they fill the CPU kernels' four rows.


def import_llama(folder: str | None, openmp: str | None) -> Any:
    """Import a `LlamaPackage`. Only a child process does, since a fault in it ends the process."""
    if openmp:
        ctypes.CDLL(openmp, ctypes.RTLD_GLOBAL)
    if folder:
        sys.path.append(folder)
    return importlib.import_module(PACKAGE)


def serve(report: Report, llama: dict[str, Any], weights: str, threads: int, options: dict[str, Any]) -> None:
    package = import_llama(**llama)
    params = package.CommonParams()
    params.model.path, params.verbosity = weights, ERRORS_ONLY
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads
    devices = [device["name"] for device in package.get_device_info()]
    params.fit_params = devices != ["CPU"]  # It loads the model a second time, to divide it among GPUs.
    if devices == ["CPU"]:
        _tune_for_cpu(params, package.xllamacpp)
    for name, value in options.items():
        setattr(params, name, value)
    server = package.Server(params)
    build = [package.__version__, package.get_system_info(), devices, int(params.flash_attn_type)]
    report({"url": server.listening_address, "build": build})
    threading.Event().wait()


def _tune_for_cpu(params: Any, enums: Any) -> None:
    """Suit the server to short replies that follow a long prompt."""
    # In a profile, the CPU's flash attention took over half of the time of decoding.
    params.flash_attn_type = enums.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
    # Several tokens are written at once where they follow the prompt, as most of a call's JSON does.
    params.speculative.types = [enums.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE]
    params.speculative.ngram_simple.size_n = MATCHED_TOKENS
    params.speculative.ngram_simple.size_m = GUESSED_TOKENS


if __name__ == "__main__":
    run_as_child(serve)
