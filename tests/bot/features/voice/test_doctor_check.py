from adapters.cli.checks import run_check
from bot.features.voice.feature import voice_feature
from bot.llm.transcription import Transcriber
from bot.settings.model import ModelSettings
from bot.settings.transcription import TranscriptionSettings


async def test_doctor_fails_only_for_a_server_that_was_asked_for(rig):
    async def finding(is_configured):
        transcriber = Transcriber(TranscriptionSettings(), ModelSettings(base_url=rig.model.url))
        [check] = voice_feature(transcriber, is_configured=is_configured).checks
        [found] = await run_check(check, 10)
        return found.ok, found.text.split()[0]

    assert await finding(False) == (True, "whisper-1")
    rig.model.transcription.is_offered = False
    assert [await finding(False), await finding(True)] == [(True, "off."), (False, "The")]
