"""Download an attachment. That needs the bot's token, which is sent to Slack's own hosts only."""

from aiohttp import ClientResponse, ClientTimeout
from yarl import URL

from adapters.slack.client import SlackClient
from adapters.slack.errors import classify_error, slack_errors
from bot.core.i18n import phrase
from bot.core.messages import File
from bot.core.platform import PlatformError
from tools.core.http_client import read_up_to

FILE_HOSTS = {"files.slack.com", "files-origin.slack.com", "files.slack-gov.com"}
MAX_REDIRECTS = 3
SIGN_IN_ERROR = phrase("Slack sent its sign-in page in place of the file: the app needs the scope files:read")


async def download(client: SlackClient, file: File, max_bytes: int) -> bytes:
    assert client.session
    with slack_errors():
        address = file.id
        if "/" not in address:  # An event from a shared channel names a file only by its id.
            address = (await client.files_info(file=file.id))["file"].get("url_private", "")
        url = URL(address)
        for redirects in range(MAX_REDIRECTS):
            if not is_trusted_url(url, URL(client.base_url)):
                raise PlatformError(
                    SIGN_IN_ERROR if redirects else phrase("the file is not kept by Slack itself")
                )
            async with client.session.get(
                url,
                headers={"Authorization": f"Bearer {client.token}"},
                allow_redirects=False,
                proxy=client.proxy,
                timeout=ClientTimeout(total=120, sock_connect=10),
            ) as response:
                if "Location" not in response.headers:
                    return await _read(response, file, max_bytes)
                url = url.join(URL(response.headers["Location"]))
    raise PlatformError(SIGN_IN_ERROR)


def is_trusted_url(url: URL, api: URL) -> bool:
    own = url.scheme == "https" and url.host in FILE_HOSTS and url.port == 443
    return not url.user and (own or (url.scheme, url.host, url.port) == (api.scheme, api.host, api.port))


async def _read(response: ClientResponse, file: File, max_bytes: int) -> bytes:
    if response.status != 200:
        raise classify_error(response.status, "", response.headers.get("Retry-After", ""))
    if response.content_type == "text/html" and "html" not in file.media_type + file.name.lower()[-5:]:
        raise PlatformError(SIGN_IN_ERROR)
    if len(body := await read_up_to(max_bytes, response.content.iter_any())) > max_bytes:
        raise PlatformError(phrase("the file is larger than {limit:,} bytes", limit=max_bytes))
    return body
