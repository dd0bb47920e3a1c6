"""Platforms and a model that fail at random, and know which process each request comes from."""

import asyncio
import json
import random
import re
import time
from dataclasses import replace

from tests.faults.chaos.tally import Seen
from tests.faults.harness import SlowSlack, SlowTelegram
from tests.standins.model import Model, Step, content, say

PLATFORM_FAULTS = {"429": 0.005, "500": 0.03, "drop": 0.03}
MODEL_FAULTS = {"stall": 0.03, "break": 0.03}
QUOTED = re.compile(r"<data from=.*?</data>", re.DOTALL)


def draw(chance, odds):
    return chance.choices([*odds, None], [*odds.values(), 1 - sum(odds.values())])[0]


class Chaotic:
    """A platform that remembers who sent each message and what became of the response."""

    def __init__(self, chaos):
        super().__init__()
        self.chaos, self.chance = chaos, random.Random(f"{chaos.seed} {self.name}")
        self.sends = []  # Each is a post or None, its sender, and how it was first seen.

    def fault(self, method):
        if not self.faults[method] and (fault := draw(self.chance, PLATFORM_FAULTS)):
            self.faults[method].append(fault)
        self.latest = super().fault(method)
        if self.latest:
            self.chaos.injected[f"platform {self.latest}"] += 1
        return self.latest

    def delete(self, post):
        kind = "progress" if self.button(post, "stop") else "late"
        self.chaos.observed[f"{kind} messages that the bot deleted"] += 1
        super().delete(post)

    async def api(self, request):
        sender = self.chaos.by_port[int(request.match_info.get("port", request.url.port))]
        await (request.read() if request.content_type == "application/json" else request.post())
        posts, files = len(self.posts), len(self.sent_files)
        response = await super().api(request)
        if request.match_info["method"] in self.SENDS:
            self.note(sender, *(it[count:] for it, count in [(self.posts, posts), (self.sent_files, files)]))
        await asyncio.sleep(self.chance.uniform(0, 0.04))
        return response

    def note(self, sender, posts, files):
        post, file = next(iter(posts), None), next(iter(files), None)
        if not (post or file):
            return
        seen = Seen(
            (self.name, (post or file).place),
            post.shown if post else "",
            file=file and (file.name, file.data.decode()),
            trace=post.folded if post else "",
            progress=bool(post and self.button(post, "stop")),
            landed=time.monotonic(),
            response_lost=self.latest == "drop",
        )
        self.sends.append((post, sender, seen))
        self.chaos.blows.spring_ambush(sender)
        if post and post.buttons:
            self.chaos.people.notice_card(self, post)

    def seen(self, recorded):
        """Return the messages and files that still show, as they were sent. `recorded` are ids on record."""
        deleted = {post.id for post in self.deleted}
        return [
            replace(
                seen,
                progress=bool(post and self.button(post, "stop")),
                text=post.shown if post and seen.progress else seen.text,
                has_buttons=bool(post and post.buttons),
                sender_killed=None if post and post.id in recorded else sender.killed,
            )
            for post, sender, seen in self.sends
            if not (post and post.id in deleted)
        ]


class ChaoticSlack(Chaotic, SlowSlack):
    SENDS = ("chat.postMessage", "files.completeUploadExternal")

    def __init__(self, chaos):
        """A file is fetched only from the API's own address, so here a process names itself in the path."""
        super().__init__(chaos)
        self.app.router.add_route("*", "/{port}/api/{method}", self.api)

    def stamp(self):
        """Follow the clock, as Slack does. Otherwise every write would count as stale after five minutes."""
        self.epoch = int(time.time())
        return super().stamp()


class ChaoticTelegram(Chaotic, SlowTelegram):
    SENDS = ("sendMessage", "sendDocument")


class ChaoticModel(Model):
    """It works through every message of a question, however many steering has joined."""

    def __init__(self, chaos):
        super().__init__()
        self.chaos, self.chance = chaos, random.Random(f"{chaos.seed} model")

    async def complete(self, request):
        body = await request.json()
        if asked := self.questions_in(body)[0]:
            process = self.chaos.by_port[request.url.port]
            self.chaos.reloads.check(process, asked[0], content(body["messages"][0]))
        self.received.clear()  # A long run's requests would fill the memory.
        return await super().complete(request)

    def questions_in(self, body):
        """Return the messages that the request is about, and its part from the question on."""
        messages = body["messages"]
        start = max(at for at, message in enumerate(messages) if message["role"] == "user")
        numbers = re.findall(r"\bquestion-(\d+)", QUOTED.sub("", content(messages[start])))
        is_summary = "tools" not in body
        return [] if is_summary else [self.chaos.people.questions[int(n)] for n in numbers], messages[start:]

    def next_step(self, body, messages):
        step = self.choose(*self.questions_in(body))
        if not (fault := draw(self.chance, MODEL_FAULTS)):
            return step
        self.chaos.injected[f"model stream {fault}"] += 1
        return replace(step, events=lambda events: [*events[:2], 60 if fault == "stall" else None])

    def choose(self, questions, messages):
        if not questions:
            return say("OK")
        outputs = {it["tool_call_id"]: content(it) for it in messages if it["role"] == "tool"}
        calls = [call for message in messages for call in message.get("tool_calls") or ()]
        covered, answers = " ".join(f"with-{question.number}" for question in questions), []
        scripts = [self.chaos.people.scripts[question.number] for question in questions]
        for question, script in zip(questions, scripts, strict=True):
            result = content(messages[0])
            if script.tool:
                own = re.compile(rf"(call-{question.number}|\"{question.number}\+0)\b")
                if not (made := [it for it in calls if own.search(it["function"]["arguments"])]):
                    arguments = json.loads(json.dumps(script.arguments).replace("{covered}", covered))
                    return Step(calls=[(script.tool, arguments)])
                result = outputs[made[-1]["id"]]
            answers.append(script.answer(result))
        pace = 0 if any(it.pieces > 1 for it in questions) else max(it.pace for it in scripts)
        return Step("\n\n".join(answers), seconds=max(it.seconds for it in scripts), pace=pace / len(scripts))
