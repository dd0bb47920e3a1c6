"""Random people ask in random places while roles, members and settings change, and every prompt is judged.

The oracle, `World.may_read`, knows nothing of labels. The model repeats what it reads in its answers and its
summaries, so a passage has every chance to travel.
"""

import asyncio
import json
import random
import re
from collections import Counter
from dataclasses import dataclass

import pytest

from bot.features.indexing.ledger import SyncLedger
from tests.standins.model import call, say

MEMBERS, GUEST, PARTNER = (11, 12, 13), 14, 15  # The partner is of another organisation.
PEOPLE = (*MEMBERS, GUEST, PARTNER)
ROOMS = {1: "public", 2: "public", 3: "private", 4: "private", 5: "group DM"}
GROUP = 6  # on Telegram
FOLDERS = ("amber", "birch", "cedar")
INDEXED_ROOMS = (1, 3)  # The source `talk` holds these.
SECRET = re.compile(r"secret(amber|birch|cedar|talk\d)")
TURNS = 45


@dataclass(frozen=True)
class Place:
    platform: str
    person: int
    room: int | None  # None in a DM

    @property
    def id(self):
        return f"slack:C{self.room:08d}" if self.platform == "slack" else f"telegram:-100{self.room}"


class World:
    def __init__(self, dice):
        self.dice = dice
        self.staff = set(dice.sample(PEOPLE[:4], 2))  # They hold the role.
        self.members = {room: {*dice.sample(MEMBERS, 2)} for room in ROOMS}
        self.sources = {name: self.rules() for name in (*FOLDERS, "talk")} | {"amber": ("everyone", None)}

    def rules(self):
        places = [Place("slack", 0, room).id for room in ROOMS] + [Place("telegram", 0, GROUP).id]
        listed = self.dice.choice([None, self.dice.sample(places, 3)])
        return self.dice.choice(["everyone", "everyone", "staff"]), listed

    def may_use(self, source, place):
        role, listed = self.sources[source]
        if not place.room:
            return place.person in (MEMBERS if role == "everyone" else self.staff)
        if listed is not None:
            return place.id in listed
        return role == "everyone" and place.platform == "slack" and self.members[place.room] <= {*MEMBERS}

    def may_read(self, place):
        readable = {name for name in FOLDERS if self.may_use(name, place)}
        for room in INDEXED_ROOMS if self.may_use("talk", place) else ():
            is_inside = place.room == room or (not place.room and place.person in self.members[room])
            if ROOMS[room] == "public" or (place.platform == "slack" and is_inside):
                readable.add(f"talk{room}")
        return readable

    def change(self, place):
        """Change something that bears on this place. Return whether it was the settings."""
        dice, kind = self.dice, self.dice.choice(["people", "people", "source"])
        if kind == "source":
            self.sources[dice.choice([*self.sources])] = self.rules()
        elif place.room in ROOMS:
            self.members[place.room] ^= {dice.choice([GUEST, PARTNER])}
        elif place.person in MEMBERS and dice.random() < 0.5:
            self.members[3] = self.members[3] ^ {place.person} or {*MEMBERS}
        else:
            self.staff ^= {place.person} - {PARTNER}
            return True
        return kind == "source"

    def settings(self):
        def ids(people):
            return json.dumps([id for it in sorted(people) for id in (f"slack:U{it:08d}", f"telegram:{it}")])

        text = f"[access]\nallow = {ids(PEOPLE)}\n[roles]\nstaff = {ids(self.staff | {77})}\n"
        text += "[memory]\nhistory_tokens = 500\n[agent]\nresult_characters = 1200\n"
        for name, (role, listed) in self.sources.items():
            rooms = json.dumps([f"C{room:08d}" for room in INDEXED_ROOMS])
            text += f'[knowledge.{name}]\nrole = "{role}"\n'
            text += f'path = "{name}"\n' if name in FOLDERS else f"slack_channels = {rooms}\n"
            text += "" if listed is None else f"channels = {json.dumps(listed)}\n"
        return text


async def start_with_documents(trial):
    """Return the id of each document by its secret, once the real sync has indexed them."""
    rig = trial.rig
    padding = "\n\n## More\n\n" + "Filler. " * 160  # A document that is read is then saved as a file.
    for name in FOLDERS:
        (rig.folder / name).mkdir()
        (rig.folder / name / "a.md").write_text(f"# Page\n\nThe walrus says secret{name}.{padding}")
    for room in INDEXED_ROOMS:  # They are too old to be the context of a mention.
        rig.slack.earlier(f"C{room:08d}", 11, f"The walrus says secrettalk{room}.", 30 * 86400)
    await trial.apply(is_restart=True)
    while len(await SyncLedger(rig.app.library).synced()) < len(trial.world.sources):
        await asyncio.sleep(0.02)
    documents = [await rig.app.library.get(id) for id in sorted(await rig.app.library.heads())]
    return {secrets_in(it.text).pop(): it.id for it in documents}


def secrets_in(thing):
    return set(SECRET.findall(json.dumps(thing)))


class Trial:
    def __init__(self, rig, seed):
        self.rig, self.dice = rig, random.Random(seed)
        self.world, self.seen = World(self.dice), Counter()
        self.threads, self.ids = {}, {}
        self.answers = {}  # These are each conversation's latest secrets, since the last change.
        self.ever = {}  # These are all that were ever shown in each.

    async def apply(self, is_restart):
        slack = self.rig.slack
        for room, kind in ROOMS.items():
            members = tuple(self.world.members[room])
            facts = {
                "private": kind != "public",
                "group_dm": kind == "group DM",
                "external": PARTNER in members,
            }
            slack.channel(room, f"room{room}", members=members, **facts)
        self.answers.clear()
        if is_restart:
            await self.rig.start(self.world.settings())

    def place(self):
        dice = self.dice
        if dice.random() < 0.25:
            return Place("telegram", dice.choice(MEMBERS), dice.choice([None, GROUP]))
        room = dice.choice([None, None, None, *ROOMS])
        return Place("slack", dice.choice(sorted(self.world.members[room]) if room else PEOPLE), room)

    async def send(self, place, text, is_slash):
        """Return the conversation that the message went into."""
        rig, chat, person, room = self.rig, getattr(self.rig, place.platform), place.person, place.room
        if not room:
            await chat.dm(person, text)
        elif is_slash:
            await chat.slash(person, text, room)
        elif chat is rig.slack:
            self.threads.setdefault(room, await chat.mention(person, text, room, self.threads.get(room)))
        else:
            await chat.mention(person, text, room)
        await rig.settled()
        if chat is rig.slack and room:
            return f"{place.id}:{chat.user(person) if is_slash else self.threads[room]}"
        return f"slack:D{person:08d}" if chat is rig.slack else (place.room, person)

    async def turn(self, place):
        rig, dice, readable = self.rig, self.dice, self.world.may_read(place)
        wanted = dice.choice([*self.ids])
        steps = {
            "search": [call("search_knowledge", query="walrus"), say("It said: {seen}")],
            "read": [call("read_document", id=self.ids[wanted]), say("It said: {seen}")],
            "file": [call("read_file", name="read_document-1.txt", find="walrus"), say("It said: {seen}")],
            "chat": [say("Fine.")],
        }
        action = dice.choice(["search", "search", "read", "read", "file", "chat", "chat", "typed"])
        text = "/run search_knowledge walrus" if action == "typed" else rig.model.script(*steps[action])
        chat, requests = getattr(rig, place.platform), len(rig.model.received)
        posts = len(chat.posts)
        conversation = await self.send(place, text, chat is rig.slack and dice.random() < 0.15)
        prompts = rig.model.received[requests:]
        shown = secrets_in([post.shown for post in chat.posts[posts:]])
        context = f"{action} in {place}, with {vars(self.world)}"

        assert secrets_in(prompts) | shown <= readable, context
        if action in ("search", "typed"):
            assert shown == readable, context
        if action == "read":
            assert secrets_in(prompts[-1]["messages"][-1]) == {wanted} & readable, context
        if prompts:
            assert secrets_in(prompts[0]) >= self.answers.get(conversation, set()), context
            listed = re.search(r"in these sources: ([^.]*)", json.dumps(prompts[0]))
            assert {*(listed[1].split(", ") if listed else ())} == {it.rstrip("13") for it in readable}, (
                context
            )
            self.seen["withheld"] += bool(self.ever.get(conversation, set()) - readable)
            self.seen["remembered"] += bool(secrets_in(prompts[0]))
            self.seen["summarised"] += bool(secrets_in(prompts[0]["messages"][0]))
        self.answers[conversation] = shown
        self.ever[conversation] = self.ever.get(conversation, set()) | shown
        if isinstance(conversation, str) and dice.random() < 0.6:
            requests = len(rig.model.received)
            await rig.job("summarise", conversation, "slack:U00000011")
            assert secrets_in(rig.model.received[requests:]) <= readable, f"the summary after {context}"

    def repeat_secrets_in_summaries(self, body):
        if "Rewrite the notes" in str(body["messages"][0]["content"]):
            notes = " ".join(f"secret{name}" for name in secrets_in(body)) or "Nothing."
            body["messages"] = [{"role": "user", "content": self.rig.model.script(say(notes))}]


@pytest.mark.parametrize("seed", [1, 2])
async def test_a_passage_is_in_a_prompt_exactly_where_it_belongs(rig, monkeypatch, seed):
    monkeypatch.setattr("adapters.slack.channels.CHANNEL_SECONDS", 0)  # as if half a minute passed each time
    monkeypatch.setattr("bot.app.dispatcher.needs_summary", lambda *_: False)  # The trial starts them.
    trial = Trial(rig, seed)
    rig.model.quirk = trial.repeat_secrets_in_summaries
    rig.slack.guests, rig.slack.outsiders = {GUEST}, {PARTNER}
    trial.ids = await start_with_documents(trial)
    for _ in range(TURNS // 5):
        place = trial.place()
        for number in range(5):
            if number == 3:
                await trial.apply(is_restart=trial.world.change(place))
            if place.room in ROOMS:
                place = Place("slack", trial.dice.choice(sorted(trial.world.members[place.room])), place.room)
            await trial.turn(place)
    assert all(trial.seen[kind] for kind in ("withheld", "remembered", "summarised")), trial.seen
