"""The base classes of everything that is stored."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    ValidationError,
    WrapValidator,
    model_serializer,
    model_validator,
)

from tools.core.phrases import Phrase, load_phrase

log = logging.getLogger(__name__)

# This is the version of what is stored. Within a version, a record may gain optional fields and a journal
# new kinds of entry, since readers skip what they do not know. Stored names never change.
FORMAT = 1
# These fields have another name in the store than in the code.
STORED_NAMES = {
    "channel_id": "room",
    "from_slash_command": "bare",
    "images_dropped": "blind",
    "provider_data": "echo",
    "truncation_level": "squeeze",
    "untrusted": "outside",
}


class Record(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        alias_generator=lambda name: STORED_NAMES.get(name, name),
        validate_by_name=True,
        serialize_by_alias=True,
    )


class Stored(Record):
    """A record that is stored on its own, and so says which format it has."""

    v: int = FORMAT

    def dump(self) -> str:
        return self.model_dump_json(exclude_none=True)


Words = Annotated[str, WrapValidator(lambda text, check: text if isinstance(text, Phrase) else check(text))]


class Worded(Record):
    """A record whose texts can still be translated after it has been stored.

    A `Words` field is stored as English text. If it holds a `Phrase`, the template and the values are also
    stored, under the key `phrases`, and reading the record makes a `Phrase` of them again.
    """

    @model_serializer(mode="wrap")
    def _add_phrases(self, dump: SerializerFunctionWrapHandler, info: SerializationInfo) -> Any:
        values = [value for value in vars(self).values() if isinstance(value, (Phrase, tuple))]
        texts = (it for value in values for it in (value if isinstance(value, tuple) else [value]))
        phrases = [text.dump() for text in texts if isinstance(text, Phrase)]
        return {**dump(self), "phrases": phrases} if phrases and info.mode_is_json() else dump(self)

    @model_validator(mode="wrap")
    @classmethod
    def _restore_phrases(cls, stored: Any, read: Any) -> Any:
        record = read(stored)
        if isinstance(stored, dict) and "phrases" in stored:
            with suppress(LookupError, TypeError, ValueError, AttributeError):  # The English will do.
                phrases = {text: text for text in map(load_phrase, stored["phrases"])}
                return record.model_copy(update={name: _restored(it, phrases) for name, it in record})
        return record


def _restored(value: object, phrases: dict[Any, Phrase]) -> object:
    if isinstance(value, tuple):
        return tuple(_restored(item, phrases) for item in value)
    return phrases.get(value, value) if isinstance(value, str) else value


R = TypeVar("R", bound=Record)


def parse_record(kind: type[R], line: str | None) -> R | None:
    """Return None for a record that is missing, damaged or not understood, so that it harms no other."""
    try:
        return kind.model_validate_json(line) if line else None
    except ValidationError:
        log.warning("A stored %s cannot be read, and is skipped", kind.__name__)
        return None


def parse_each(kind: type[R], lines: Iterable[str]) -> list[R]:
    return [record for line in lines if (record := parse_record(kind, line))]
