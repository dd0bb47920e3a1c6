import pytest
from aiohttp import web

from bot.knowledge import searcher as searching
from bot.knowledge.library import Library
from bot.knowledge.searcher import Searcher
from bot.knowledge.space import LibraryFull
from bot.knowledge.vectors import EMBED_AT_ONCE
from bot.llm import embeddings
from bot.llm.embeddings import Embedder, EmbeddingError
from bot.settings.embeddings import EmbeddingsSettings
from bot.settings.model import EndpointSettings
from bot.store.locks import LockLost, Locks
from tests.bot.knowledge.samples import OPEN, document, found
from tests.standins.model import Model
from tests.standins.transcription import refusal

PAGES = [document("leave", "vacation lasts thirty days"), document("hotel", "hotel costs are repaid")]
MANY = [document(str(number), f"note n{number}") for number in range(EMBED_AT_ONCE + 8)]


@pytest.fixture
async def model(monkeypatch):
    monkeypatch.setattr(embeddings, "RETRY_PAUSES", (0, 0))
    await (model := Model()).start()
    model.embeddings.synonyms = {"holiday": "vacation"}
    yield model
    await model.stop()


@pytest.fixture
def server(model):
    return model.embeddings


def embedder(model, **settings):
    return Embedder(EmbeddingsSettings(**settings), EndpointSettings(base_url=model.url, api_key="model-key"))


@pytest.fixture
def searcher(library, model):
    return Searcher(library, embedder(model))


async def test_keywords_answer_until_vectors_find_by_meaning_what_is_allowed(library, searcher, server):
    await library.put([*PAGES, document("secret", "vacation", labels=["channel:board"])])
    assert (await found(searcher, "holiday"), await found(searcher, "hotel")) == ([], ["hotel"])
    assert server.embedded == []
    assert await searcher.fill_vectors() == 3
    paths = await found(searcher, "holiday")
    assert paths[0] == "leave"
    assert "secret" not in paths
    assert (await found(searcher, "holiday", OPEN | {"channel:board"}))[:2] == ["secret", "leave"]
    assert (await found(searcher, "holiday hotel"))[:2] == ["hotel", "leave"]
    assert await found(searcher, " ") == []
    await library.delete("docs", ["leave"])
    assert "leave" not in await found(searcher, "holiday")


async def test_new_passage_is_not_outranked_for_lacking_a_vector(library, searcher):
    await library.put([*PAGES, document("old", "the osprey nests here")])
    await searcher.fill_vectors()
    await library.put([document("new", "the osprey nests")])
    assert (await found(searcher, "osprey"))[:2] == ["new", "old"]


async def test_only_changed_passages_are_paid_for_and_unused_vectors_go(library, searcher, server):
    await library.put([document("a.md", "# One\nFirst\n# Two\nSecond", "Guide")])
    await searcher.fill_vectors()
    server.embedded.clear()
    await library.delete("docs", ["a.md"])
    await library.put([document("moved.md", "# One\nChanged\n# Two\nSecond", "Guide")])
    assert [await searcher.fill_vectors(), await searcher.fill_vectors()] == [1, 0]
    assert server.embedded == ["Guide\n\nOne\n\nChanged"]
    await Searcher(library).fill_vectors()
    assert await searcher.vectors.count() == 2
    await library.delete("docs", ["moved.md"])
    await Searcher(library).fill_vectors()
    assert (await searcher.vectors.count(), await library.space.used_bytes()) == (0, 0)


async def test_filling_retries_and_then_resumes_where_it_failed(library, searcher, server):
    await library.put(MANY)
    server.failures += [refusal(429, "Slow down"), None, *(refusal(503, "Down") for _ in range(3))]
    with pytest.raises(EmbeddingError, match="HTTP 503: Down"):
        await searcher.fill_vectors()
    progress = []
    assert await searcher.fill_vectors(progress=lambda *counts: progress.append(counts)) == 8
    assert progress == [(8, 8)]
    assert sorted(server.embedded) == sorted(it.text for it in MANY)


async def test_strict_server_gets_less_at_a_time_and_one_refused_passage_holds_up_none(
    library, searcher, server
):
    server.max_inputs, server.max_tokens, server.forbidden = 2, 100, "forbidden"
    await library.put([*PAGES, document("long", "osprey " * 200), document("bad", "forbidden words")])
    assert [await searcher.fill_vectors(), await searcher.fill_vectors()] == [4, 0]
    assert any(text.startswith("osprey") for text in server.embedded)
    assert await found(searcher, "forbidden") == ["bad"]
    assert (await found(searcher, "holiday"))[0] == "leave"


async def test_a_text_over_llama_servers_batch_size_is_shortened(model, server):
    said = "input (842 tokens) is too large to process. increase the physical batch size"
    server.failures.append(refusal(500, said))
    await embedder(model).embed_all(["osprey " * 200])
    assert server.embedded == ["osprey " * 100]


async def test_server_that_refuses_every_text_is_an_error_and_nothing_is_stored(library, searcher, server):
    await library.put(PAGES)
    server.max_inputs = 0
    with pytest.raises(EmbeddingError, match="HTTP 400"):
        await searcher.fill_vectors()
    assert await searcher.vectors.count() == 0


async def test_vectors_of_another_model_are_never_compared_and_are_replaced(library, searcher, model, server):
    server.models["other"] = server.models["text-embedding-3-small"]
    await library.put(PAGES)
    await searcher.fill_vectors()
    other = Searcher(library, embedder(model, name="other"))
    assert await found(other, "holiday") == []
    assert (await other.fill_vectors(), await other.vectors.count()) == (2, 2)
    assert (await found(other, "holiday"))[0] == "leave"


async def test_model_that_changes_its_size_under_one_name_is_embedded_again(library, searcher, server):
    await library.put(PAGES)
    await searcher.fill_vectors()
    server.models["text-embedding-3-small"] = 128
    assert await found(searcher, "hotel holiday") == ["hotel"]
    await library.put([document("new", "osprey")])
    assert await searcher.fill_vectors() == 3
    assert (await found(searcher, "holiday"))[0] == "leave"


@pytest.mark.parametrize("fault", ["slow", "down", "nonsense"])
async def test_keywords_answer_when_the_server_fails_and_it_is_then_left_alone(
    library, searcher, server, fault, monkeypatch, caplog
):
    await library.put(PAGES)
    await searcher.fill_vectors()
    if fault == "slow":
        monkeypatch.setattr(searching, "QUERY_SECONDS", 0.05)
        server.delay = 30
    else:
        server.failures.append(refusal(500, "Down") if fault == "down" else web.Response(text="<html>"))
    assert [await found(searcher, "hotel holiday") for _ in range(2)] == [["hotel"], ["hotel"]]
    assert caplog.text.count("by keywords alone") == 1


async def test_vectors_keep_to_the_budget_and_to_the_lock(store, model, server):
    library = Library(store, megabytes=0.01)
    await library.put(PAGES)
    with pytest.raises(LibraryFull, match="knowledge_megabytes"):
        await Searcher(library, embedder(model)).fill_vectors()
    assert server.embedded == []
    with pytest.raises(LockLost):
        await (searcher := Searcher(Library(store), embedder(model))).fill_vectors(Locks(store).fence("sync"))
    assert await searcher.vectors.count() == 0


async def test_models_key_goes_only_to_the_models_server(model, server):
    elsewhere = EndpointSettings(base_url="https://model.invalid/v1", api_key="model-key")
    await embedder(model).embed("a")
    await Embedder(EmbeddingsSettings(base_url=model.url), elsewhere).embed("a")
    await Embedder(EmbeddingsSettings(base_url=model.url, api_key="own-key"), elsewhere).embed("a")
    assert server.authorizations == ["Bearer model-key", None, "Bearer own-key"]
