"""A scripted model behind Chat Completions and the Responses API.

A script belongs to a marker, a word in the question. Its next step follows from the request alone
(how many replies come after the question), so a run that resumes after a crash gets the same step.
"""

import asyncio
import inspect
import itertools
import json
import re
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from aiohttp import web

from .base import Server
from .embeddings import Embeddings
from .transcription import Transcription

Json = dict[str, Any]
MARKER = re.compile(r"\bQ\d+x\b")


@dataclass
class Step:
    text: str = ""  # {seen} stands for the latest tool result in the request
    calls: list[tuple[str, Json]] = field(default_factory=list)
    seconds: float = 0  # before the reply begins
    bend: Callable[[list[Json]], list[Json]] | None = None  # rewrites the tool-call deltas
    pace: float = 0  # seconds between chunks
    extra: Json = field(default_factory=dict)  # further fields of the first delta
    finish: str | None = None
    # Rewrites the stream's events. Bytes go out as they are, a number is a pause, None cuts the connection.
    # A function holds the stream until it returns something true, and an asyncio.Event until it is set.
    events: Callable[[list[Any]], list[Any]] | None = None
    reasoning: str = ""  # sent as `reasoning_content`, or as a summary if the Responses API is asked for one
    held_until: Callable[[], Any] = lambda: True


def say(text: str, seconds: float = 0) -> Step:
    return Step(text, seconds=seconds)


def call(tool: str, thought: str = "", seconds: float = 0, **arguments: Any) -> Step:
    return Step(thought, [(tool, arguments)], seconds)


def held(step: Step, condition: Callable[[], Any]) -> Step:
    """Hold a step back until the condition, which may be a coroutine function, is true."""
    return replace(step, held_until=condition)


async def wait_for(condition: Callable[[], Any]) -> None:
    while not (await found if inspect.isawaitable(found := condition()) else found):
        await asyncio.sleep(0.02)


def content(message: Json) -> str:
    parts = message.get("content") or ""
    return parts if isinstance(parts, str) else " ".join(part.get("text", "") for part in parts)


def error(status: int, message: str, **fields: Any) -> web.Response:
    headers = {"Retry-After": "1"} if status == 429 else {}
    return web.json_response({"error": {"message": message, **fields}}, status=status, headers=headers)


def pieces(text: str, size: int) -> list[str]:
    return [text[at : at + size] for at in range(0, len(text), size)]


def in_words(step: Step, protocol: str) -> str:
    """A step as a model writes it that follows a text protocol."""
    if not step.calls:
        answer = {"thought": "", "action": {"answer": step.text}}
        return json.dumps(answer) if protocol == "schema" else f"Final Answer: {step.text}"
    [(tool, arguments)] = step.calls
    blob = json.dumps({"action": tool, "action_input": arguments})
    return {
        "react": f"Thought: {step.text}\nAction: {tool}\nAction Input: {json.dumps(arguments)}",
        "json": f"Thought: {step.text}\nAction:\n```json\n{blob}\n```",
        "schema": json.dumps({"thought": step.text, "action": {"tool": tool, "arguments": arguments}}),
    }[protocol]


def in_guided_words(step: Step, body: Json) -> str:
    """A step in the form that a request of `guided` allows."""
    if step.calls:
        calls = [{"tool": tool, "arguments": arguments} for tool, arguments in step.calls]
        return json.dumps({"found": step.text, "action": calls if calls[1:] else calls[0]})
    if "response_format" not in body:
        return step.text
    may_answer = '"answered"' in json.dumps(body["response_format"])
    action = {"answered": True, "full_answer": step.text} if may_answer else {"tool": "none"}
    return json.dumps({"action": action})


def as_messages(items: list[Json]) -> list[Json]:
    """The input of a Responses request, in the shape of Chat Completions."""
    messages: list[Json] = []
    for item in items:
        if item.get("type") == "function_call":
            if messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant"})
            function = {"name": item["name"], "arguments": item["arguments"]}
            messages[-1].setdefault("tool_calls", []).append({"id": item["call_id"], "function": function})
        elif item.get("type") == "function_call_output":
            messages.append({"role": "tool", "tool_call_id": item["call_id"], "content": item["output"]})
        elif item.get("type") != "reasoning":
            messages.append(dict(item))
    return messages


def fault_in_reasoning(items: list[Json]) -> str | None:
    for item, following in itertools.pairwise([*items, {"role": "user"}]):
        if item.get("type") == "reasoning" and not item.get("encrypted_content"):
            return "an item was not found: items are not persisted when `store` is false"
        if item.get("type") == "reasoning" and following.get("role") == "user":
            return "an item was provided without its required following item"
    return None


def fault_in(messages: list[Json]) -> str | None:
    calls = [c for m in messages for c in m.get("tool_calls") or []]
    asked = [c["id"] for c in calls]
    answered = [m.get("tool_call_id") for m in messages if m["role"] == "tool"]
    if sorted(asked) != sorted(answered) or not all(asked) or len(set(asked)) < len(asked):
        return "each tool call needs an id of its own and exactly one tool message"
    if not all(re.fullmatch(r"[\w-]{1,64}", c["function"]["name"], re.ASCII) for c in calls):
        return "a function's name does not match the pattern"
    if not all(str(c["function"]["arguments"]).startswith(('{"', "{}")) for c in calls):
        return "arguments must be a JSON object in a string"
    if any(m["role"] == "assistant" and not (m.get("content") or m.get("tool_calls")) for m in messages):
        return "an assistant message must not be empty"
    return None


class Model(Server):
    def __init__(self) -> None:
        super().__init__()
        self.counter = itertools.count(1)
        self.scripts: dict[str, tuple[Step, ...]] = {}
        self.requests: dict[str, list[Json]] = defaultdict(list)  # those that reached a script
        self.received: list[Json] = []  # all of them
        self.keys: list[str | None] = []  # their Authorization headers
        self.failures: deque[int | web.Response] = deque()  # for the next requests
        self.quirk: Callable[[Json], web.Response | None] = lambda body: None  # may refuse or change a body
        self.down = False
        self.by_count = False  # pick steps by counting requests
        self.speaks = "native"  # or the text protocol in which steps are written out
        self.names = ["scripted"]
        self.parameters: int | None = None  # reported as llama.cpp does, like the window
        self.context_tokens: int | None = None
        self.listed: Json = {}  # or other fields for each listed model
        self.cached_tokens = 0  # reported of each prompt
        self.busy = self.most_busy = 0
        self.app.router.add_post("/v1/chat/completions", self.complete)
        self.app.router.add_post("/v1/responses", self.complete)
        self.app.router.add_get("/v1/models", self.models)
        self.transcription = Transcription(self.app)
        self.embeddings = Embeddings(self.app)

    def script(self, *steps: Step) -> str:
        marker = f"Q{next(self.counter)}x"
        self.scripts[marker] = steps
        return marker

    def prompt(self, marker: str, number: int = 0) -> str:
        return json.dumps(self.requests[marker][number], ensure_ascii=False)

    def next_step(self, body: Json, messages: list[Json]) -> Step:
        replies = 0
        for message in reversed(messages):
            replies += message["role"] == "assistant"
            found = [m for m in MARKER.findall(content(message)) if m in self.scripts]
            if message["role"] == "user" and found and not content(message).startswith("Observation:"):
                self.requests[found[-1]].append(body)
                number = len(self.requests[found[-1]]) - 1 if self.by_count else replies
                steps = self.scripts[found[-1]]
                if self.speaks == "guided":  # Its prompts do not show the earlier replies.
                    number = len(self.requests[found[-1]]) - 1 if "response_format" in body else len(steps)
                return steps[min(number, len(steps) - 1)]
        self.requests[""].append(body)
        return say("OK")

    async def models(self, request: web.Request) -> web.Response:
        meta = {"n_params": self.parameters, "n_ctx": self.context_tokens}
        facts = {"meta": meta} if any(meta.values()) else self.listed
        return web.json_response({"object": "list", "data": [{"id": name, **facts} for name in self.names]})

    async def complete(self, request: web.Request) -> web.StreamResponse:
        body = await request.json()
        self.received.append(dict(body))
        self.keys.append(request.headers.get("Authorization"))
        if self.down or self.failures:
            failure = 503 if self.down else self.failures.popleft()
            return error(failure, "scripted failure") if isinstance(failure, int) else failure
        if (refusal := self.quirk(body)) is not None:
            return refusal
        chat = request.path.endswith("completions")
        messages = body["messages"] if chat else as_messages(body["input"])
        if fault := fault_in(messages) or fault_in_reasoning(body.get("input", [])):
            return error(400, fault)
        step = self.next_step(body, messages)
        seen = [m for m in messages if m["role"] == "tool"] or messages
        result = re.split("\n\n(?:Use this to answer:|That failed)", content(seen[-1]))[0]
        spoken = Step(step.text.replace("{seen}", MARKER.sub("", result)), step.calls)
        if self.speaks == "guided":
            spoken = Step(in_guided_words(spoken, body))
        elif self.speaks != "native":
            spoken = Step(in_words(spoken, self.speaks))
        calls = [(f"call_{next(self.counter)}", name, json.dumps(given)) for name, given in spoken.calls]
        if not chat and "summary" not in body.get("reasoning", {}):
            step = replace(step, reasoning="")
        write = chat_reply if chat else responses_reply
        whole, events = write(step, spoken.text, calls, len(json.dumps(body)) // 4)
        details = "prompt_tokens_details" if chat else "input_tokens_details"
        whole["usage"][details] = {"cached_tokens": self.cached_tokens}  # The events share this dict.
        self.busy += 1
        self.most_busy = max(self.most_busy, self.busy)
        try:
            await wait_for(step.held_until)
            await asyncio.sleep(step.seconds)
            return await stream(request, step, events) if body.get("stream") else web.json_response(whole)
        finally:
            self.busy -= 1


async def stream(request: web.Request, step: Step, events: list[Any]) -> web.StreamResponse:
    def line(event: Any) -> bytes:
        return event if isinstance(event, bytes) else f"data: {json.dumps(event)}\n\n".encode()

    if not step.pace and not step.events:
        return web.Response(body=b"".join(map(line, events)), content_type="text/event-stream")
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    for event in (step.events or list)(events):
        if event is None:
            request.transport.close()
            break
        if isinstance(event, int | float):
            await asyncio.sleep(event)
        elif isinstance(event, asyncio.Event):
            await event.wait()
        elif callable(event):
            await wait_for(event)
        else:
            await response.write(line(event))
            await asyncio.sleep(step.pace)
    return response


def chat_reply(step: Step, text: str, calls: list[tuple[str, str, str]], tokens: int) -> tuple[Json, list]:
    usage = {"prompt_tokens": tokens, "completion_tokens": 20, "total_tokens": tokens + 20}
    finish = step.finish or ("tool_calls" if calls and not step.bend else "stop")
    whole, parts = [], []
    for index, (call_id, name, arguments) in enumerate(calls):
        head = {"id": call_id, "type": "function"}
        whole.append({**head, "function": {"name": name, "arguments": arguments}})
        parts.append({**head, "index": index, "function": {"name": name, "arguments": ""}})
        parts += [{"index": index, "function": {"arguments": piece}} for piece in pieces(arguments, 8)]
    deltas = [{"role": "assistant", "content": "", **step.extra}]
    deltas += [{"reasoning_content": piece} for piece in pieces(step.reasoning, 7)]
    deltas += [{"content": piece} for piece in pieces(text, 4)]
    deltas += [{"tool_calls": [part]} for part in (step.bend or list)(parts)]
    events = [{"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    events.append({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]})
    message = {"role": "assistant", "content": text or None, "tool_calls": whole or None, **step.extra}
    message |= {"reasoning_content": step.reasoning} if step.reasoning else {}
    reply = {"choices": [{"index": 0, "message": message, "finish_reason": finish}], "usage": usage}
    return reply, [*events, {"choices": [], "usage": usage}, b"data: [DONE]\n\n"]


def responses_reply(
    step: Step, text: str, calls: list[tuple[str, str, str]], tokens: int
) -> tuple[Json, list]:
    summary = [{"type": "summary_text", "text": step.reasoning}] if step.reasoning else []
    items: list[Json] = [
        {"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": "sealed"}
    ]
    if text:
        phase = "commentary" if calls else "final_answer"
        items.append({"type": "message", "phase": phase, "content": [{"type": "output_text", "text": text}]})
    items += [{"type": "function_call", "call_id": i, "name": n, "arguments": a} for i, n, a in calls]
    reply = {"status": "completed", "output": items, "usage": {"input_tokens": tokens, "output_tokens": 20}}
    if reason := {"length": "max_output_tokens", "content_filter": "content_filter"}.get(step.finish):
        reply |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
    events = [{"type": "response.output_item.added", "item": {**items[0], "encrypted_content": "se"}}]
    events += [
        {"type": "response.reasoning_summary_text.delta", "delta": p} for p in pieces(step.reasoning, 7)
    ]
    events += [{"type": "response.output_text.delta", "delta": piece} for piece in pieces(text, 4)]
    events += [{"type": "response.output_item.done", "item": item} for item in items]
    return reply, [*events, {"type": f"response.{reply['status']}", "response": reply}]
