"""The admin's addresses, and long conversations to try them on."""

from itertools import pairwise

from chat.models import Conversation, Message, ModelCall, Run, ToolCall

LIST = "/admin/chat/conversation/"
OVERVIEW = f"{LIST}overview/"


def page_of(conversation, action="change"):
    return f"{LIST}{conversation.pk}/{action}/"


def chain(owner, length):
    """A conversation whose messages form one line, each reply with a run and its calls."""
    conversation = Conversation.objects.create(owner=owner)
    roles = ["user", "assistant"] * (length // 2)
    messages = Message.objects.bulk_create(
        Message(conversation=conversation, role=role, content="words") for role in roles
    )
    replies, questions = messages[1::2], messages[::2]
    settings = {"state": "done", "model": "local:tiny", "thinking": False, "max_steps": 5}
    runs = Run.objects.bulk_create(
        Run(conversation=conversation, question=question, **settings) for question in questions
    )
    for parent, message in pairwise(messages):
        message.parent = parent
    for reply, run in zip(replies, runs, strict=True):
        reply.run = run
    Message.objects.bulk_update(messages, ["parent", "run"])
    ToolCall.objects.bulk_create(ToolCall(message=reply, name="f") for reply in replies)
    ModelCall.objects.bulk_create(
        ModelCall(
            conversation=reply.conversation,
            run=reply.run,
            message=reply,
            leaf=reply.parent,
            options={},
        )
        for reply in replies
    )
    conversation.leaf = messages[-1]
    conversation.save()
    return conversation
