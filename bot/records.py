"""The base of everything that is stored."""

from pydantic import BaseModel, ConfigDict

FORMAT = 1


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Stored(Record):
    """A record that is stored on its own, and so says which format it has."""

    v: int = FORMAT

    def dump(self) -> str:
        return self.model_dump_json(exclude_none=True)
