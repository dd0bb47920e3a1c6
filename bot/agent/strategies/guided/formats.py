"""The form of a choice and of an example: the schemas, how each is written, and how a choice is read."""

from collections.abc import Iterable, Sequence

from pydantic import AliasPath, BaseModel, Field, ValidationError

from bot.agent import instructions
from bot.agent.quoting import quote_untrusted
from bot.agent.state import AgentState
from bot.agent.strategies.guided.examples import Answer, FirstChoice, NextChoice, Result
from bot.agent.strategies.schema import call_schemas, compact_json, object_schema
from bot.core.steps import Call
from ponderbot.definition import Tool
from ponderbot.types import Json
from tools.core.text import paragraphs

# A small model could otherwise ramble until it is cut off.
SENTENCE = {"type": "string", "maxLength": 240}
NAME = {"type": "string", "maxLength": 60}
NO_TOOL = "none"
YES, NO = ({"type": "boolean", "enum": [value]} for value in (True, False))


class ChoiceDetails(BaseModel):
    """What a choice says besides its call, which the parser of all protocols reads."""

    found: str = ""
    tool: str = Field("", validation_alias=AliasPath("action", "tool"))
    answered: bool = Field(False, validation_alias=AliasPath("action", "answered"))
    follow_up: str = Field("", validation_alias=AliasPath("action", "follow_up"))
    language: str = ""


def parse_details(text: str) -> ChoiceDetails:
    try:
        return ChoiceDetails.model_validate_json(text)
    except ValidationError:
        return ChoiceDetails()


def without_blanks(call: Call, state: AgentState) -> Call:
    """Drop a read's empty optional arguments. A small model writes "" where it means to leave one out."""
    if call.tool not in state.tools_by_name or state.is_write(call.tool):
        return call
    required = state.tools_by_name[call.tool].parameters.get("required", ())
    kept = {name: value for name, value in call.arguments.items() if value != "" or name in required}
    return call.model_copy(update={"arguments": kept})


def first_choice_schema(
    tools: Sequence[Tool], asks_language: bool, may_end: bool, names: Sequence[str] = ()
) -> Json:
    """Make the model say what the question names, or it would go straight for the last tool of a chain."""
    calls, definitions = call_schemas(tools)
    no_call = [object_schema(tool={"type": "string", "enum": [NO_TOOL]})] if may_end else []
    action = {"anyOf": [*calls, *no_call]}
    about = {"type": "string", "enum": [*names]} if names else NAME
    return object_schema(about=about, kind=NAME, action=action, **_language(asks_language)) | definitions


def next_choice_schema(tools: Sequence[Tool], asks_language: bool) -> Json:
    """Make the model compare what it found with what is asked, or it would stop early.

    A call comes after a follow-up question, in which the model puts the name that it has just found.
    """
    calls, definitions = call_schemas(tools)
    lead_in: Json = {"answered": NO, "follow_up": SENTENCE, "about": NAME, "kind": NAME}
    actions = [*(object_schema(**lead_in, tool_call=call) for call in calls), object_schema(answered=YES)]
    fields: Json = {"found": SENTENCE, "question_asks_for": NAME, "action": {"anyOf": actions}}
    return object_schema(**fields, **_language(asks_language)) | definitions


def _language(is_asked: bool) -> Json:
    return {"language": {"type": "string", "maxLength": 20}} if is_asked else {}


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
    text = example.text if example.is_known else f"{example.text} {instructions.NOT_KNOWN_MARK}"
    return _exchange(example.results, example.question, cue, text)


def _exchange(results: Sequence[Result], question: str, cue: str, reply: str, names: str = "") -> list[Json]:
    """Lay an example out as a real prompt is: the first result, the question, and then the follow-ups."""
    first = (quote_untrusted(it.call, it.text) for it in results[:1])
    later = (
        f"{instructions.FOLLOW_UP.format(it.follow_up)}\n{quote_untrusted(it.call, it.text)}"
        for it in results[1:]
    )
    asked = paragraphs(names, *first, instructions.QUESTION_LABEL + question, *later, cue)
    return [{"role": "user", "content": asked}, {"role": "assistant", "content": reply}]
