"""Real turns from the scripted provider, and evaluations of one case."""

import re
from dataclasses import replace

from chat.evaluation.suites.engine import evaluate
from chat.evaluation.suites.planning import Subject, plan_evaluation
from chat.evaluation.suites.sample import sample_at
from chat.models import AgentVersion, Conversation
from tests.support.provider import Reply
from tests.support.replies import Call
from tests.support.runs import ask, branch, in_database

JUDGE = "deepseek:deepseek-flash"


def calls(*names, **arguments):
    return Reply(*(Call(name, arguments or {"expression": "1+1"}) for name in names))


async def recorded(owner, provider, *replies, before=(), **changes):
    """The case of a conversation's last turn."""
    conversation = Conversation(owner=owner)
    for question, answer in before:
        provider.script(Reply(answer))
        await ask(conversation, question)
    provider.script(*replies)
    await ask(conversation, "How much?")
    leaf = (await branch(conversation))[-1]
    return replace(await in_database(sample_at, conversation, leaf.pk, "case"), **changes)


async def result_of(owner, provider, sample, *replies, judge=None):
    """`judge` makes a reply from the text that the judge is sent."""
    provider.script(*replies)
    if judge:
        provider.respond = lambda body: judge(body["messages"][-1]["content"])
    subject = Subject("shop", AgentVersion(instructions="Help."))
    model = JUDGE if judge else ""
    evaluation = await in_database(plan_evaluation, owner, subject, [sample], judge_model=model)
    [result] = [each async for each in evaluate(evaluation, [sample])]
    return result


def code_in(prompt):
    return re.findall(r"VERDICT (\d+):", prompt)[-1]


def saying(*choices):
    """A judge that gives these verdicts in turn."""
    left = list(choices)
    return lambda prompt: Reply(f"It is so.\nVERDICT {code_in(prompt)}: {left.pop(0)}")
