"""Ends a comparison with a choice. `start.compare` begins one."""

from django.db import transaction

from chat.calls.providers import choose, is_local
from chat.models import Conversation, Run
from chat.runs import control
from chat.runs.opening import lock
from chat.runs.refusals import Busy, check_writable
from chat.runtime import runtime


async def choose_answer(conversation: Conversation, run: Run, second: bool) -> None:
    """Choosing the first answer stops the second, which can be chosen only once it has ended."""
    if not second and run.is_live:
        await control.stop(conversation)
    await runtime.write(_turn_to_answer, conversation, run, second)


@transaction.atomic
def _turn_to_answer(conversation: Conversation, run: Run, second: bool) -> None:
    check_writable(locked := lock(conversation))
    answer = run.replies.latest("pk") if second else run.compared_with
    assert answer is not None
    tree = control.links_of(locked)
    if not second and answer.pk in tree.ids(locked.leaf_id):
        return  # the conversation has never left it
    if locked.live_run():
        raise Busy
    locked.turn_through(tree, answer.pk)
    changed, provider = ["leaf", "left_leaves"], choose(answer.model)
    if answer.model == provider.model_name:  # an imported answer's may be none of ours
        changed += locked.choose(model="" if is_local(provider) else provider.model_name)
    locked.save(update_fields=changed)
