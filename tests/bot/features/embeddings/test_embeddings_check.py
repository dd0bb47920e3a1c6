from bot.features.embeddings.feature import embeddings_feature
from tests.bot.knowledge.conftest import library, redis, store  # noqa: F401
from tests.bot.knowledge.test_vectors import embedder, model, searcher, server  # noqa: F401
from tests.standins.transcription import refusal


async def test_doctor_tries_the_server_and_names_the_cause(searcher, model, server):  # noqa: F811
    async def finding(**settings):
        [check] = embeddings_feature(embedder(model, **settings), searcher.vectors).checks
        [finding] = await check.run()
        return finding.ok, finding.text.replace(model.url.removeprefix("http://"), "HOST")

    assert await finding() == (True, "text-embedding-3-small at HOST gives vectors of 256 numbers; 0 stored")
    assert await finding(name="x") == (
        False,
        "The embeddings server does not offer the model x: set embeddings.name.",
    )
    assert "HOST has no /embeddings" in (await finding(base_url=f"{model.url}/wrong"))[1]
    server.failures += [refusal(401, "Incorrect API key"), refusal(403, "No access for model-key")]
    assert await finding() == (False, "The embeddings server refused the key: check OPENAI_API_KEY.")
    assert await finding() == (False, "The embeddings server answered HTTP 403: No access for ….")
    assert not embeddings_feature(None, searcher.vectors).checks
