"""The form of a choice and of an example: the schemas, how each is written, and how a choice is read."""

from collections.abc import Iterable, Sequence

from pydantic import AliasPath, BaseModel, Field, ValidationError

from bot.agent import instructions
from bot.agent.quoting import quote_untrusted
from bot.agent.strategies.guided.examples import Answer, FirstChoice, NextChoice, Result
from bot.agent.strategies.schema import call_schemas, compact_json, object_schema
from ponderbot.definition import Tool
from ponderbot.types import Json
from tools.core.text import paragraphs

# A small model could otherwise ramble until it is cut off.
SENTENCE = {"type": "string", "maxLength": 240}
NAME = {"type": "string", "maxLength": 60}
LANGUAGE = {"type": "string", "maxLength": 20}
TEXT = {"type": "string"}
NO_TOOL = "none"
NO_CALL = object_schema(tool={"type": "string", "enum": [NO_TOOL]})
YES, NO = ({"type": "boolean", "enum": [value]} for value in (True, False))


class ChoiceDetails(BaseModel):
    """What a choice says besides its call, which the parser of all protocols reads."""

    found: str = ""
    tool: str = Field("", validation_alias=AliasPath("action", "tool"))
    answer: str = Field("", validation_alias=AliasPath("action", "full_answer"))
    follow_up: str = Field("", validation_alias=AliasPath("action", "follow_up"))
    language: str = ""

    @property
    def thought(self) -> str:
        return f"{self.found} {self.follow_up}".strip()


def parse_details(text: str) -> ChoiceDetails:
    try:
        return ChoiceDetails.model_validate_json(text)
    except ValidationError:
        return ChoiceDetails()


def first_choice_schema(tools: Sequence[Tool], other_actions: Sequence[Json], about: Json) -> Json:
    """Make the model say what the question names, or it would go straight for the last tool of a chain."""
    calls, definitions = call_schemas(tools)
    action = {"anyOf": [*calls, *other_actions]}
    return object_schema(about=about, kind=NAME, action=action, language=LANGUAGE) | definitions


def next_choice_schema(tools: Sequence[Tool], language: str) -> Json:
    """Make the model compare what it found with what is asked, or it would stop early.

    A call comes after a follow-up question, in which the model puts the name that it has just found.
    An answer comes after the name of its language. No example has one, since that made the model stop
    early, so the field's name asks for whole sentences.
    """
    calls, definitions = call_schemas(tools)
    lead_in: Json = {"answered": NO, "follow_up": SENTENCE, "about": NAME, "kind": NAME}
    answer = object_schema(answered=YES, language=one_of([language]), full_answer=TEXT)
    action = {"anyOf": [*(object_schema(**lead_in, tool_call=call) for call in calls), answer]}
    return object_schema(found=SENTENCE, question_asks_for=NAME, action=action) | definitions


def one_of(values: Sequence[str]) -> Json:
    return {"type": "string", "enum": [*values]}


def format_tool_names(names: Iterable[str]) -> str:
    return instructions.TOOL_NAMES.format(", ".join([*names, NO_TOOL]))


def format_call(name: str, arguments: Json) -> str:
    return compact_json({"action": _tool_call(name, arguments)})


def _tool_call(name: str, arguments: Json) -> Json:
    return {"tool": name, "arguments": arguments}


def format_first_choice(example: FirstChoice, lists_tools: bool) -> list[Json]:
    action = _tool_call(*example.call) if example.call else {"tool": NO_TOOL}
    choice = {"about": example.about, "kind": example.kind, "action": action, "language": example.language}
    names = format_tool_names(example.tools.split()) if lists_tools else ""
    return _exchange((), example.question, instructions.CHOICE_FORMAT, compact_json(choice), names)


def format_next_choice(example: NextChoice) -> list[Json]:
    action: Json = {"answered": not example.follow_up}
    if step := example.follow_up:
        action |= {
            "follow_up": step.question,
            "about": step.about,
            "kind": step.kind,
            "tool_call": _tool_call(*step.call),
        }
    choice = {"found": example.found, "question_asks_for": example.asks_for, "action": action}
    return _exchange(example.results, example.question, instructions.CHOICE_FORMAT, compact_json(choice))


def format_answer(example: Answer) -> list[Json]:
    cue = instructions.ANSWER_IN.format(example.language)
    return _exchange(example.results, example.question, cue, example.text)


def _exchange(results: Sequence[Result], question: str, cue: str, reply: str, names: str = "") -> list[Json]:
    """Lay an example out as a real prompt is: the first result, the question, and then the follow-ups."""
    first = (quote_untrusted(it.call, it.text) for it in results[:1])
    later = (
        f"{instructions.FOLLOW_UP.format(it.follow_up)}\n{quote_untrusted(it.call, it.text)}"
        for it in results[1:]
    )
    asked = paragraphs(names, *first, instructions.QUESTION_LABEL + question, *later, cue)
    return [{"role": "user", "content": asked}, {"role": "assistant", "content": reply}]
