"""The web chat's spec. It has only ids, since `ponder web` connects the chat and serves its pages."""

from adapters.common.spec import PlatformSpec
from adapters.web import WEB
from bot.settings.ids import IdFormat
from bot.settings.platforms import PlatformSchema


class WebSpec(PlatformSpec[None]):
    # It has places, such as web:ada, but no people of its own: that one's person is terminal:ada.
    schema = PlatformSchema(WEB, IdFormat({"person": "(?!)", "channel": ".+"}, normalize=str))
