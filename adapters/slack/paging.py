"""Follow the cursors of Slack's paged methods."""

from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from typing import Any

from slack_sdk.web.async_slack_response import AsyncSlackResponse

from bot.core.retry import retry

MAX_PAGES = 20
MAX_PAGE_SIZE = 999
PAGE_TRIES, MAX_PAUSE_SECONDS = 3, 5

Method = Callable[..., Awaitable[AsyncSlackResponse]]


async def pages(method: Method, **query: Any) -> AsyncIterator[AsyncSlackResponse]:
    """Yield up to MAX_PAGES. A later page is retried here, since the caller's retry would start over."""

    yield (page := await method(**query))
    for _ in range(MAX_PAGES - 1):
        if not (cursor := next_cursor(page)):
            return
        fetch = partial(method, **query, cursor=cursor)
        page = await retry(fetch, PAGE_TRIES, max_retry_after=MAX_PAUSE_SECONDS)
        yield page


def next_cursor(page: AsyncSlackResponse) -> str | None:
    return (page.get("response_metadata") or {}).get("next_cursor")
