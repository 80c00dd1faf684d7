"""What passes a case without a judge, and what a failure says."""

import asyncio
import sys

import pytest

from agentsite.api import Answer
from chat.evaluation.suites import function
from chat.evaluation.suites.function import load_function
from chat.evaluation.suites.sample import Sample
from chat.tools.loading import LoadError
from tests.checking.cases import calls, recorded, result_of
from tests.support import deepseek_frames
from tests.support.provider import Reply
from tests.support.replies import Call
from tests.support.runs import in_database

pytestmark = pytest.mark.usefixtures("runs")


async def test_every_broken_check_is_named_and_only_the_final_answer_counts(owner, provider):
    sample = Sample(
        "case",
        "Refund?",
        calls=["refund"],
        not_calls=["calculate"],
        contains=["sorry", "35"],
        not_contains=["can't do"],
    )
    first = Reply("Sorry.", Call("calculate", {"expression": "1"}))
    result = await result_of(owner, provider, sample, first, Reply("I CAN’T\ndo it [cite:35ab12]."))
    await in_database(result.refresh_from_db)
    assert (result.outcome, result.reasons) == (
        "failed",
        [
            "It should call refund, and called calculate.",
            "It called calculate, which it should not.",
            "The answer should contain “sorry”.",
            "The answer should contain “35”.",
            "The answer should not contain “can't do”.",
        ],
    )


async def test_text_is_found_however_it_is_encoded(owner, provider):
    sample = Sample("case", "?", contains=["café", "STRASSE", "退款,35元", "refund"])
    reply = Reply("Cafe\u0301 Straße 退款，３５元 re\u200bfund")
    assert (await result_of(owner, provider, sample, reply)).outcome == "passed"


@pytest.mark.parametrize(
    ("replies", "outcome", "words"),
    [
        ([Reply(" \u200b")], "failed", "empty"),
        ([Reply("It is", finish="length")], "failed", "not finished"),
        ([calls("calculate")] * 3, "failed", "not finished"),
        ([deepseek_frames.error(402, "Pay.")], "error", "no balance"),
    ],
)
async def test_no_checks_do_not_pass_a_missing_answer(owner, provider, replies, outcome, words):
    result = await result_of(owner, provider, Sample("case", "?"), *replies)
    assert result.outcome == outcome
    assert words in result.reasons[0]


@pytest.mark.parametrize(
    ("changes", "called", "codes"),
    [
        ({}, ["current_time", "calculate", "calculate", "read_result"], []),
        ({}, ["current_time", "get_weather"], ["tool_no_longer_called", "tool_newly_called"]),
        ({"not_calls": ["calculate"], "calls": ["a"]}, ["current_time", "a"], []),
        ({"is_standard": False}, ["get_weather"], []),
    ],
)
async def test_a_recorded_turn_wants_the_same_tools(owner, provider, changes, called, codes):
    then = calls("calculate"), Reply(Call("current_time")), Reply("2")
    sample = await recorded(owner, provider, *then, **changes)
    result = await result_of(owner, provider, sample, calls(*called, expression="2"), Reply("Two"))
    assert [reason.code for reason in result.reasons] == codes
    assert result.outcome == ("failed" if codes else "passed")


def bare_assert(answer):
    exec("assert False")  # pytest would give an ordinary one a message


async def later(answer, calls):
    assert isinstance(answer, Answer)
    return f"{answer.text} {calls[0].name} {calls[0].arguments}"


@pytest.mark.parametrize(
    ("check", "outcome", "words"),
    [
        (lambda answer: answer.text == "Two", "passed", ""),
        (lambda answer: None, "passed", ""),
        (lambda answer: False, "failed", "The check <lambda> failed."),
        (lambda answer: "", "failed", "failed."),
        (bare_assert, "failed", "failed. <string>:1"),
        (later, "failed", 'later failed. Two calculate {"expression": "1+1"}'),
        (lambda answer: 1 / 0, "error", "test_checks.py, line"),
        (lambda answer: pytest.fail("No."), "error", "No."),
        (lambda answer: 0, "error", "type int"),
    ],
)
async def test_a_function_decides(owner, provider, check, outcome, words):
    sample = Sample("case", "?", function=check)
    result = await result_of(owner, provider, sample, calls("calculate"), Reply("Two"))
    assert result.outcome == outcome
    assert words in "".join(result.reasons)


async def test_a_function_that_never_ends_is_an_error(owner, provider, monkeypatch):
    async def wait_for_ever(answer):
        await asyncio.Event().wait()

    monkeypatch.setattr(function, "TIMEOUT_SECONDS", 0)
    sample = Sample("case", "?", function=wait_for_ever)
    result = await result_of(owner, provider, sample, Reply("Two"))
    assert (result.outcome, result.reasons[0].code) == ("error", "check_timed_out")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("own_checks.py", "should be"),
        ("gone.py:fine", "There is no file"),
        ("own_checks.py:limit", "has no function limit"),
        ("own_checks.py:none", r"should take \(answer\)"),
        ("no_such_module:fine", "ModuleNotFoundError"),
    ],
)
async def test_a_function_is_loaded_or_refused(tmp_path, monkeypatch, name, words):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "own_checks.py").write_text("limit = 1\nfine = lambda a: 7\nnone = lambda: 1\n")
    assert load_function("own_checks.py:fine", tmp_path)(None) == 7
    with pytest.raises(LoadError, match=words):
        load_function(name, tmp_path)
