"""Long conversations, written straight into the database."""

from django.db import transaction

from chat.models import Conversation, ModelCall


@transaction.atomic
def add_chain(conversation, count, parent=None, word="turn"):
    """Questions and recorded answers in turn, as the current branch. Returns their ids."""
    ids = []
    for number in range(count // 2):
        add = conversation.messages.create
        question = add(parent_id=parent, role="user", content=f"{word} {number}?")
        run = conversation.runs.create(question=question, state="done", thinking=False, max_steps=1)
        answer = add(parent=question, run=run, role="assistant", content=f"**{word}** {number}.")
        ModelCall.objects.create(
            conversation=conversation,
            run=run,
            message=answer,
            leaf=question,
            options={},
            state="finished",
            input_tokens=10,
        )
        ids += [question.pk, parent := answer.pk]
    Conversation.objects.filter(pk=conversation.pk).update(leaf=parent, title="Long")
    return ids
