"""List and read a server's resources."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from mcp import Client, MCPError, types

T = TypeVar("T")
Page = TypeVar("Page", bound=types.PaginatedResult)

_MAX_PAGES = 100


async def list_all(fetch: Callable[..., Awaitable[Page]], items: Callable[[Page], list[T]]) -> list[T]:
    """Return the items of every page of a list."""
    found, cursor = [], None
    for _ in range(_MAX_PAGES):
        page = await fetch(cursor=cursor)
        found += items(page)
        if not (cursor := page.next_cursor):
            break
    return found


async def has_resources(client: Client) -> bool:
    """Tell whether there may be anything to read. The Python SDK's servers all declare the capability."""
    if not client.server_capabilities.resources:
        return False
    try:
        first = await client.list_resources()
        return bool(first.resources or (await client.list_resource_templates()).resource_templates)
    except Exception:  # It may still serve the resources that its results link to.
        return True


async def read_resource(client: Client, uri: str) -> types.CallToolResult:
    """Return a resource, or with no URI the list of them, in the form of a tool's result."""
    if uri:
        contents = (await client.read_resource(uri)).contents
        return types.CallToolResult(content=[types.EmbeddedResource(resource=it) for it in contents])
    resources = await list_if_served(client.list_resources, lambda page: page.resources)
    templates = await list_if_served(client.list_resource_templates, lambda page: page.resource_templates)
    lines = [describe_resource(it.name, it.uri, it.description) for it in resources]
    lines += [describe_resource(it.name, it.uri_template, it.description) for it in templates]
    return types.CallToolResult(content=[types.TextContent(text="\n".join(lines) or "It lists none.")])


def describe_resource(name: str, uri: str, description: str | None) -> str:
    return f"{name}: {uri} ({description})" if description else f"{name}: {uri}"


async def list_if_served(fetch: Callable[..., Awaitable[Page]], items: Callable[[Page], list[T]]) -> list[T]:
    try:
        return await list_all(fetch, items)
    except MCPError as error:
        if error.code == types.METHOD_NOT_FOUND:
            return []
        raise
