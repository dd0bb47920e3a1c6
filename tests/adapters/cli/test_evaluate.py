import json

from tests.rig import ledger_command
from tests.standins.model import call, error, say


def write(rig, *cases):
    (rig.folder / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))


async def test_eval_judges_answers_and_calls_and_runs_no_write(rig):
    rig.configure(ledger_command("note") + ledger_command("deploy", approval="confirm"))
    script = rig.model.script
    writes = script(
        call("note", text="a"), call("deploy", text="b"), call("remember", fact="c"), say("Done.")
    )
    write(
        rig,
        {"question": script(call("calculator", expression="6*7"), say("It is {seen}.")), "answer": 42},
        {
            "question": f"/run note {script(say('Paris'))}",
            "answer": "Rome",
            "calls": [{"tool": "Note"}],
            "id": "capital",
        },
        {"question": writes, "calls": [{"tool": "deploy", "arguments": {"text": "b"}}]},
    )
    status, out, err = await rig.cli("eval", "cases.jsonl", "--json", "--user", "ada")
    report = json.loads(out)
    assert status == 0
    assert [result["right"] for result in report["results"]] == [True, False, True]
    assert (report["right"], report["steps"], report["usage"]["model_calls"]) == (2, 4, 7)
    assert "✗ capital" in err
    assert "Paris" in err
    assert "calls to Note, which is no tool here. Did you mean note?" in err
    assert not rig.ledger()
    assert not await rig.audit()
    assert not await rig.redis.keys("*facts*")


async def test_eval_resumes_after_an_outage_and_then_starts_afresh(rig):
    markers = [rig.model.script(say("Yes.")) for _ in range(5)]
    write(rig, *({"question": marker, "answer": "yes"} for marker in markers))
    rig.model.quirk = lambda body: error(401, "revoked") if len(rig.model.received) > 1 else None
    status, _, err = await rig.cli("eval", "cases.jsonl")
    assert (status, len(rig.model.received)) == (1, 4)
    assert "OPENAI_API_KEY" in err
    assert "4 of 5 could not be judged" in err

    rig.model.quirk = lambda body: None
    for times_asked in (1, 2):
        status, out, _ = await rig.cli("eval", "cases.jsonl")
        assert status == 0
        assert "100% (5 of 5)" in out
        assert [len(rig.model.requests[marker]) for marker in markers] == [times_asked] * 5


async def test_a_bad_line_stops_eval_before_any_model_call(rig):
    write(rig, {"question": "Why?", "answer": "So."}, {"question": "Why not?"})
    status, _, err = await rig.cli("eval", "cases.jsonl")
    assert (status, rig.model.received) == (2, [])
    assert "cases.jsonl, line 2" in err
