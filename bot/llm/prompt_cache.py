"""What the agent needs of a server whose cache of prompts Ponder manages itself."""

from contextlib import AbstractAsyncContextManager
from typing import Protocol

from bot.llm.wire import Request


class PromptCache(Protocol):
    async def prepare(self, start: Request, dated: Request) -> None:
        """Have the server read this start, unless it has been kept on any day."""

    def holding(
        self, start: Request | None, dated: Request | None = None
    ) -> AbstractAsyncContextManager[None]:
        """Reserve the server for one request, once it has read this start. Raises ModelError.

        `dated` is the same start with what lasts for a day. Both may be kept on disk, so they must hold
        nothing that anybody has said.
        """
