"""Cut texts to a token budget, by the same estimate as `estimate_tokens`."""

from collections.abc import Sequence

from bot.text import estimate_tokens


def clip(text: str, tokens: int) -> str:
    if estimate_tokens(text) <= tokens:
        return text
    return text.encode()[: 3 * tokens].decode(errors="ignore") + " […]"


def share(texts: Sequence[str], tokens: int) -> list[str]:
    """Short texts stay whole, and the long ones split the rest evenly."""
    sizes = sorted(map(estimate_tokens, texts))
    for taken, size in enumerate(sizes):
        if size > (each := tokens // (len(sizes) - taken)):
            return [clip(text, each) for text in texts]
        tokens -= size
    return list(texts)
