"""What the set-up of a local model hands to the app. It imports none of that set-up."""

from collections.abc import Awaitable

from bot.llm.prompt_cache import PromptCache
from bot.settings.model import ModelSettings

Ready = tuple[ModelSettings, PromptCache | None]
LoadingModel = Awaitable[Ready]
