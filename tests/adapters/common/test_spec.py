"""A platform that exists only in this file works once its spec is in the list."""

import asyncio
import time
from contextlib import asynccontextmanager

import pytest

from adapters import platforms
from adapters.cli.deployment import deployed
from adapters.cli.doctor import run_checks
from adapters.common.spec import PlatformSpec
from bot.core.findings import Finding
from bot.core.messages import Message, Place
from bot.core.platform import Capabilities, Platform, Profile, RenderedMessage
from bot.settings.ids import IdFormat
from bot.settings.platforms import PlatformSchema
from tests.standins.model import say
from tools.core.config import Secret, SettingsError, Table


class PagerSettings(Table):
    key: Secret | None = None
    frequency: int = 930


class Pager(Platform):
    """The platform and its listener in one."""

    name = "pager"
    capabilities = Capabilities()
    progress_delay = progress_delay_with_status = progress_interval = status_renewal = 600

    def __init__(self):
        self.received, self.sent = asyncio.Queue(), asyncio.Queue()

    async def listen(self):
        while True:
            await self.sink.submit(await self.received.get())

    def routes(self):
        return []

    def ready(self):
        return True

    def rates(self, place, action):
        return []

    def render(self, reply):
        return [RenderedMessage(reply.text)]

    async def post(self, place, part, mark):
        self.sent.put_nowait((place.channel_id, part.content))
        return mark

    async def profile(self, person):
        return Profile()


@pytest.fixture
def pager(rig, monkeypatch):
    pager = Pager()

    class PagerSpec(PlatformSpec[PagerSettings]):
        token_variable = "PAGER_KEY"
        schema = PlatformSchema(
            "pager",
            IdFormat(
                {"person": r"\*|p\d{3}", "channel": r"p\d{3}"},
                {"person": '"pager:p123"', "channel": '"pager:p123"'},
                prefix_is_optional=True,
                normalize=str.lower,
            ),
            PagerSettings,
            variables={"PAGER_KEY": "pager.key"},
            aliases={"BEEPER_TOKEN": "PAGER_KEY"},
            default_allow=("pager:*",),
        )

        def is_configured(self):
            return bool(self.settings.key)

        @asynccontextmanager
        async def connect(self):
            yield pager

        def listener(self, platform, sink):
            platform.sink = sink
            return platform

        async def checkup(self, is_held):
            return [
                Finding("Pager", True, f"{self.settings.key.get_secret_value()} on {self.settings.frequency}")
            ]

    monkeypatch.setattr(platforms, "PLATFORMS", [*platforms.PLATFORMS, PagerSpec])
    rig.env = {name: value for name, value in rig.env.items() if name not in rig.slack.env | rig.telegram.env}
    rig.env["PAGER_KEY"] = "pager-key-123"
    rig.configure('[access]\n[roles]\nops = "P007 11"\n[Pager]\nFrequency = 153')
    return pager


def load(rig):
    return platforms.load_settings(rig.folder, rig.env)


async def test_its_table_variable_and_ids_are_read(rig, pager):
    settings = load(rig).settings
    assert (settings.pager.key.get_secret_value(), settings.pager.frequency) == ("pager-key-123", 153)
    assert settings.access.allow == ("slack:*", "pager:*")
    assert settings.roles["ops"].members == ("pager:p007", "telegram:11")


@pytest.mark.parametrize(
    ("toml", "said"),
    [
        ("[pager]\nfrequncy = 1", "did you mean pager.frequency"),
        ("[access]\nallow = 'pager:ann'", 'or "pager:p123"'),
        ("[access]\nallow = 'pagr:p007'", "did you mean pager"),
    ],
)
async def test_its_mistakes_are_explained(rig, pager, toml, said):
    rig.configure(toml)
    with pytest.raises(SettingsError, match=said):
        load(rig)


async def test_its_missing_token_is_named(rig, pager, caplog):
    (rig.folder / ".env").write_text(f"BEEPER_TOKEN={rig.env.pop('PAGER_KEY')}")
    with pytest.raises(SettingsError, match="TELEGRAM_BOT_TOKEN or PAGER_KEY"):
        platforms.check_for_serving(load(rig).settings)
    assert "did you mean PAGER_KEY?" in caplog.text


async def test_the_doctor_checks_it_and_masks_its_secret(rig, pager, capsys):
    assert await run_checks(load(rig), 60) == 0
    out = capsys.readouterr().out
    assert ("fit for `ponder serve`" in out, " on 153" in out, "pager-key-123" in out) == (True, True, False)


async def test_it_answers_a_question(rig, pager):
    question = Message(
        id="1",
        sender="pager:p007",
        place=Place(platform="pager", channel="p007", private=True),
        conversation="pager:p007",
        text=f"Are you there? {rig.model.script(say('Loud and clear.'))}",
        sent_at=time.time(),
    )
    async with deployed(load(rig), listen=True, work=True):
        pager.received.put_nowait(question)
        assert await asyncio.wait_for(pager.sent.get(), 60) == ("pager:p007", "Loud and clear.")
