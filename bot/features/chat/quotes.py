"""Write the excerpts of the messages that a question quotes or forwards."""

from collections.abc import Sequence

from bot.conversations.fitting import clip, share
from bot.conversations.transcripts import with_author
from bot.core.agent_io import Excerpt
from bot.core.i18n import phrase
from bot.core.messages import QuotedMessage
from bot.features.chat.parents import QUOTED
from bot.runs.run import Run

MAX_EXCERPTS = 5  # More quotes than this share one excerpt, since each excerpt's label costs tokens.
ORIGINS = {"alert": "the alert", "webhook": "the webhook's event"}
FORWARDED = "{} messages that the asker quotes or forwards, in order"
SHORTENED = phrase("Those messages are too long for me to read whole, so I read the start and end of each.")


async def quote_excerpts(
    run: Run, quotes: Sequence[QuotedMessage], tokens: int
) -> tuple[list[Excerpt], list[str]]:
    """Return the excerpts, and a note for the asker if some text is beyond the model's reach."""
    whole = [quote.text for quote in quotes]
    texts = share(whole, tokens)
    rest, notes = "", list[str]()
    if len(quotes) > 1 and texts != whole:
        name = f"forwarded-{run.id[:6]}.txt"  # A run that is resumed or steered replaces its own file.
        transcript = "\n".join(map(with_author, quotes, whole))
        if "read_file" in run.built_in_tools and await run.files.save_untrusted(name, transcript):
            rest = f"; shortened here, but read_file has the whole text as {name}"
        else:
            notes.append(SHORTENED)
    lines = list(map(with_author, quotes, texts))
    if len(quotes) > MAX_EXCERPTS:
        authors = " ".join(dict.fromkeys(quote.author for quote in quotes))
        text = clip("\n".join(lines), 2 * tokens) if texts != whole else "\n".join(lines)
        return [Excerpt(FORWARDED.format(len(quotes)) + rest, text, authors)], notes
    origin = ORIGINS.get(run.message.origin, QUOTED)
    return [Excerpt(origin + rest, line, it.author) for it, line in zip(quotes, lines, strict=True)], notes
