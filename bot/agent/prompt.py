"""Build the messages for one model call. What never changes comes first, so that providers can cache it."""

import base64
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bot.agent import instructions
from bot.agent.older_results import START_CHARACTERS
from bot.agent.quoting import DATA_TAG, quote_untrusted
from bot.agent.state import steered_after
from bot.agent.strategies.base import Round, ToolCallingStrategy
from bot.core.agent_io import AgentInput, Exchange, Image
from bot.core.steps import Call, Observation, SavedResult, Step, fingerprint, observations_of, set_aside_of
from bot.llm.errors import ModelError
from bot.settings.agent import AgentSettings
from ponderbot.types import Json
from tools.core.text import shorten, shorten_middle

# Each overflow moves one level on. A level has the share of the history that stays, and the most characters
# of an excerpt or a result.
TRUNCATION_LEVELS = ((1.0, None), (0.5, None), (0.0, None), (0.0, 4000), (0.0, 1500), (0.0, 500), (0.0, 150))


@dataclass(frozen=True)
class Prompt:
    settings: AgentSettings
    strategy: ToolCallingStrategy
    truncation_level: int = 0
    images_dropped: bool = False

    @property
    def _input(self) -> AgentInput:
        return self.strategy.state.agent_input

    @property
    def _history(self) -> Sequence[Exchange]:
        history = self._input.history
        return history[len(history) - int(len(history) * TRUNCATION_LEVELS[self.truncation_level][0]) :]

    def messages(self) -> list[Json]:
        fixed, varying = self._fixed_instructions(), self._varying_instructions()
        if opening := self.strategy.after_examples:
            messages = [{"role": "system", "content": fixed}, *self.strategy.examples]
            messages.append({"role": "user", "content": f"{opening}\n\n{varying}"})
            messages.append({"role": "assistant", "content": self.strategy.acknowledgement})
        else:
            messages = [{"role": "system", "content": f"{fixed}\n\n{varying}"}, *self.strategy.examples]
        for number, exchange in enumerate(self._history):
            messages += self._exchange_messages(number, exchange)
        return [*messages, {"role": "user", "content": self._question_content()}, *self._turn_messages()]

    def shrink(self, error: ModelError) -> "Prompt | None":
        """Return a shorter prompt, or one without its images, if that could get past the error."""
        if error.cause == "overflow":
            refused = self.messages()
            for truncation_level in range(self.truncation_level + 1, len(TRUNCATION_LEVELS)):
                if (shorter := replace(self, truncation_level=truncation_level)).messages() != refused:
                    return shorter
        has_images = self._input.images or any(map(self._earlier_images, self._history))
        if error.cause in ("overflow", "images", "request") and has_images and not self.images_dropped:
            return replace(self, images_dropped=True)
        return None

    def _fixed_instructions(self) -> str:
        excerpts = self._input.excerpts or any(exchange.excerpts for exchange in self._history)
        has_data = excerpts or self._input.summary or any(map(DATA_TAG.search, self._input.notes))
        rules = [instructions.DATA_TAGS] if self.strategy.tools or has_data else []
        if self.strategy.tools and self.strategy.tool_rules:
            rules.append(self.strategy.tool_rules)
        role = " ".join([instructions.ROLE, self.strategy.answer_style, *rules])
        return "\n\n".join(filter(None, [role, self.strategy.tool_instructions, self.settings.instructions]))

    def _varying_instructions(self) -> str:
        facts = "".join(f"\n- {' '.join(fact.split())}" for fact in self._input.facts)
        summary = self._cut(self._input.summary)
        left_out = self._input.exchanges_left_out + len(self._input.history) - len(self._history)
        parts = (
            self._input.instructions,
            f"{self._input.situation} {instructions.TODAY.format(self._input.now)}".strip(),
            facts and instructions.FACTS.format(facts),
            summary and quote_untrusted(instructions.SUMMARY_LABEL, summary),
            instructions.EXCHANGES_LEFT_OUT.format(left_out) if left_out else "",
        )
        return "\n\n".join(filter(None, parts))

    def _question_content(self) -> str | list[Json]:
        parts = [quote_untrusted(excerpt.origin, self._cut(excerpt.text)) for excerpt in self._input.excerpts]
        parts += self.strategy.before_notes, *map(self._cut, self._input.notes)
        if self._input.images and self.images_dropped:
            parts.append(instructions.UNSEEN_IMAGES)
        max_characters = self.settings.result_characters
        parts.append("\n".join(self._cut(text, max_characters) for text in self.strategy.findings))
        parts.append(self.strategy.question_label + _with_speaker(self._input.speaker, self._input.question))
        parts += (f"{asked}\n{self._cut(text, max_characters)}" for asked, text in self.strategy.follow_ups)
        text = "\n\n".join(filter(None, [*parts, self.strategy.after_question]))
        return _with_images(text, () if self.images_dropped else self._input.images)

    def _earlier_images(self, exchange: Exchange) -> dict[str, Image]:
        """Return those of an exchange's pictures that are shown again, by their names."""
        images = {} if self.images_dropped else self._input.earlier_images
        return {file.name: images[file.id] for file in exchange.pictures if file.id in images}

    def _exchange_messages(self, number: int, exchange: Exchange) -> Iterator[Json]:
        images = self._earlier_images(exchange)
        parts = [quote_untrusted(excerpt.origin, excerpt.text) for excerpt in exchange.excerpts]
        unseen = (file.name for file in exchange.pictures if file.name not in images)
        parts += map(instructions.UNSEEN_PICTURE.format, unseen)
        if exchange.steps_left_out:
            parts.append(instructions.STEPS_LEFT_OUT.format(exchange.steps_left_out))
        text = "\n\n".join([*parts, _with_speaker(exchange.speaker, exchange.question)])
        yield {"role": "user", "content": _with_images(text, list(images.values()))}
        # Some servers refuse calls in a request that offers no tools.
        for index, step in enumerate(exchange.steps if self.strategy.tools else ()):
            call = Call(id=f"h{number:04}{index:04}", tool=step.tool, arguments=step.arguments)
            results = [(call, self._format_result(call, step))]
            yield from self.strategy.format_round(Round(step.thought, results))
        yield {"role": "assistant", "content": self.strategy.format_answer(exchange.answer or "(no answer)")}

    def _turn_messages(self) -> Iterator[Json]:
        observed = observations_of(self.strategy.state.entries)
        set_aside, earlier = set_aside_of(self.strategy.state.entries), set()
        steered = steered_after(self.strategy.state.entries)
        for turn in self.strategy.visible_turns:
            if turn.correction:
                yield {"role": "assistant", "content": turn.unread or "(nothing)"}
                yield {"role": "user", "content": f"{turn.correction}\n\n{self.strategy.reply_format}"}
            elif turn.calls:
                results = []
                for call in turn.calls:
                    if saved := set_aside.get(call.id):
                        results.append((call, _format_set_aside(call, observed[call.id], saved)))
                        continue
                    result = self._format_result(call, observed[call.id])
                    seen = fingerprint(call), result
                    note = f"\n\n{instructions.REPEATED_CALL}" if seen in earlier else ""
                    results.append((call, result + note))
                    earlier.add(seen)
                if turn.calls[-1].id in steered:
                    results[-1] = turn.calls[-1], f"{results[-1][1]}\n\n{instructions.STEERED}"
                failed = all(observed[call.id].outcome == "failed" for call in turn.calls)
                round_ = Round(turn.thought, results, turn.provider_data, self._input.question, failed)
                yield from self.strategy.format_round(round_)

    def _format_result(self, call: Call, step: Observation | Step) -> str:
        text = step.result  # A step of the history was cut when it was stored.
        if isinstance(step, Observation):
            text = self._cut(text, self.settings.result_characters)
        # A cut may have taken out the line that names the file.
        note = f"\n{instructions.SAVED_AS.format(step.saved)}" if step.saved not in text else ""
        return _as_result(call, step, text or "(no output)") + note

    def _cut(self, text: str, limit: int | None = None) -> str:
        """Cut a text to the lower of the given limit and the truncation level's."""
        max_characters = min(filter(None, [limit, TRUNCATION_LEVELS[self.truncation_level][1]]), default=None)
        return shorten_middle(text, max_characters) if max_characters else text


def _format_set_aside(call: Call, seen: Observation, saved: SavedResult) -> str:
    note = instructions.SET_ASIDE if saved.file else instructions.SET_ASIDE_UNSAVED
    return f"{_as_result(call, seen, shorten(seen.result, START_CHARACTERS))}\n{note.format(saved)}"


def _as_result(call: Call, step: Observation | Step, text: str) -> str:
    text = quote_untrusted(call.tool, text) if step.untrusted else text
    return text if step.outcome == "done" else f"Error ({step.outcome}): {text}"


def _with_images(text: str, images: Sequence[Image]) -> str | list[Json]:
    if not images:
        return text
    urls = (f"data:{it.media_type};base64,{base64.b64encode(it.data).decode()}" for it in images)
    return [
        *({"type": "image_url", "image_url": {"url": url}} for url in urls),
        {"type": "text", "text": text},
    ]


def _with_speaker(speaker: str, question: str) -> str:
    return f"{' '.join(speaker.split())}: {question}" if speaker else question or "(no text)"
