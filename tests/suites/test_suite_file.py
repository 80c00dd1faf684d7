import json
from io import StringIO
from pathlib import Path

import pytest
from django.core.management import call_command

from chat.evaluation.suites.suite_file import BadSuite, read_suite
from chat.models import Agent, AgentVersion, Conversation

AGENT = 'agent = "support.toml"\n'
CASE = AGENT + '[[case]]\nname = "包裹"\nask = "Hi"\n'
RECORDED = AGENT + '[[case]]\nname = "包裹"\nconversation = "golden/a.json"\n'


def chat(*texts):
    roles = ["user", "assistant"] * len(texts)
    return {"messages": [{"role": r, "content": t} for r, t in zip(roles, texts, strict=False)]}


@pytest.fixture
def read(folder, owner, monkeypatch):
    monkeypatch.setenv("AGENT_TOOLS", str(folder / "tools.py"))
    (golden := folder / "golden").mkdir()
    (golden / "a.json").write_text(json.dumps(chat("One?", "One.", "Two?", "Two.")))
    (golden / "b[1].json").write_text(json.dumps([chat("B?", "B."), chat("C?", "C.", "D?")]))
    (folder / "suite_checks.py").write_text("def short(answer): return len(answer.text) < 9")
    monkeypatch.chdir(golden)

    def read(text, **options):
        (folder / "suite.toml").write_bytes(text.encode())
        return read_suite(Path("../suite.toml"), owner, **options)

    return read


def test_every_key_reaches_the_case_also_from_a_file_saved_on_windows(read):
    keys = """calls = ["refund"]
        not_calls = ["track", "search_documents"]
        contains = ["退款"]
        not_contains = ["cannot"]
        judge = "It apologises."
        check = "suite_checks.py:short"
        results = { refund = "Refunded $5" }
    """
    suite = read(f'\ufeffjudge_model = "deepseek-flash"\n{CASE}{keys}'.replace("\n", "\r\n"))
    [case] = suite.samples
    assert (suite.subject.name, suite.judge_model) == ("support", "deepseek-flash")
    assert (case.name, case.question, case.rubric) == ("包裹", "Hi", "It apologises.")
    assert (case.calls, case.not_calls) == (["refund"], ["track", "search_documents"])
    assert (case.contains, case.not_contains) == (["退款"], ["cannot"])
    assert (case.results, case.function.__name__) == ({"refund": "Refunded $5"}, "short")


def test_each_answered_turn_is_a_case_once(read):
    listed = 'conversations = ["golden/*.json", "./golden/b[1].json"]\n'
    suite = read(f'{listed}{RECORDED}standard = false\ncalls = ["refund"]')
    assert [(s.name, s.question, len(s.history), s.is_standard) for s in suite.samples] == [
        ("包裹", "Two?", 2, False),
        ("golden/a.json #1", "One?", 0, True),
        ("golden/b[1].json[1] #1", "B?", 0, True),
        ("golden/b[1].json[2] #1", "C?", 0, True),
    ]
    assert suite.warnings == [
        "golden/b[1].json[2]: Turns left out, since they have no finished answer: 1."
    ]


def test_a_case_can_forbid_a_tool_that_is_gone(read):
    [warning] = read(CASE + 'not_calls = ["change_email"]').warnings
    assert warning.startswith("case '包裹': not_calls: No tool is named change_email.")


def test_a_case_can_name_an_earlier_turn(read):
    [case] = read(RECORDED + "turn = 1").samples
    assert (case.question, case.standard.answer) == ("One?", "One.")


def test_another_agent_is_a_stored_one_or_a_file_in_the_working_folder(read, owner):
    stored = Agent.objects.create_from("desk", owner, AgentVersion(instructions="Stored."))
    assert read(CASE, agent="desk").subject.agent == stored
    Path("new.toml").write_text('name = "new"\ninstructions = "New."\ntools = ["gone"]')
    suite = read('documents = ["golden/"]\n' + CASE, agent="new.toml")
    assert suite.subject.version.instructions == "New."
    assert suite.subject.documents == [Path("../golden")]
    assert suite.warnings[0].startswith("new: tools: No tool is named gone.")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (AGENT, "It has no cases."),
        ("", "agent is missing."),
        ('agent = "gone.toml"', "agent: ../gone.toml cannot be read"),
        ('agent = "gone"', "agent: There is no agent named 'gone'"),
        ('agent = "desk"\ndocuments = ["golden"]', "agent: A stored agent has its own documents."),
        (AGENT + "[[cases]]", "cases is not a setting. A suite has: agent,"),
        (AGENT + "[case]", "case: Input should be a valid list."),
        (AGENT + 'conversations = "a.json"', "conversations: Input should be a valid list."),
        (AGENT + 'conversations = ["x/*.json"]', "conversations: Nothing matches 'x/*.json'."),
        (AGENT + 'conversations = ["tools.py"]', "conversations: Cannot use '../tools.py'"),
        (AGENT + 'documents = ["policies/"]', "documents: Nothing matches 'policies/'."),
        (AGENT + 'judge_model = "openai:gpt-5"', "judge_model: The provider openai is not"),
        (CASE + '[[case]]\nask = "Hi"', "case 2: name is missing."),
        (CASE + CASE.removeprefix(AGENT), "case '包裹': name: 2 cases have this name."),
        (CASE + 'call = ["refund"]', "case '包裹': call is not a setting. A case has: name,"),
        (CASE + 'judge_model = "x"', "case '包裹': judge_model is not a setting. It belongs above"),
        (CASE + 'contains = "x"', "case '包裹': contains: Input should be a valid list."),
        (CASE + 'contains = [" "]', "case '包裹': contains.0: It is empty."),
        (CASE + 'contains = ["\\u0000"]', "case '包裹': contains.0: A NUL character"),
        (CASE + "results = { refund = 5 }", "case '包裹': results.refund: Input should be a valid"),
        (CASE + 'calls = ["refnd"]', "case '包裹': calls: No tool is named refnd."),
        (CASE + 'not_calls = ["refnd"]', "case '包裹': not_calls: No tool is named refnd."),
        (CASE + 'results = { refnd = "" }', "case '包裹': results: No tool is named refnd."),
        (
            CASE + 'calls = ["track"]\nnot_calls = ["track"]',
            "case '包裹': not_calls: track is also",
        ),
        (CASE + 'judge = "Kind."', "case '包裹': judge: A rubric needs a judge."),
        (CASE + 'check = "gone.py:short"', "case '包裹': check: There is no file"),
        (CASE + 'check = "suite_checks.py:gone"', "case '包裹': check: "),
        (CASE + "turn = 1", "case '包裹': turn: It goes with conversation"),
        (RECORDED + 'ask = "Hi"', "case '包裹': It needs either ask or conversation"),
        (RECORDED + "turn = 3", "case '包裹': turn: Turn 3 of golden/a.json is past the last, 2."),
        (RECORDED + "standard = false", "case '包裹': standard: With no standard it needs a check"),
        (RECORDED.replace("a.json", "b[1].json"), "case '包裹': conversation: The file holds 2"),
    ],
)
def test_a_fault_is_named_by_case_and_key(read, text, message):
    with pytest.raises(BadSuite) as refusal:
        read(text)
    assert str(refusal.value).replace("\\", "/").startswith(f"../suite.toml: {message}")


def test_a_callers_system_message_is_no_turn_that_was_left_out(read, owner):
    conversation = Conversation.objects.create(owner=owner, kind="relay")
    for role, sent_as in ("user", "system"), ("user", ""), ("assistant", ""):
        fields = {"role": role, "sent_as": sent_as, "parent": conversation.leaf}
        conversation.leaf = conversation.messages.create(content="Words.", **fields)
    conversation.save()
    call_command("export_chats", "-o", "relayed.json", stdout=StringIO(), stderr=StringIO())
    suite = read(f'{AGENT}conversations = ["golden/relayed.json"]')
    assert (len(suite.samples), suite.warnings) == (1, [])
