"""Gathers what the page of a comparison shows: a question, and two answers to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404

from chat.models import Conversation, Message, Run
from chat.models.model_call import Cost
from chat.views.conversation.shown import Shown
from chat.views.conversation.thread import Thread


@dataclass(frozen=True, slots=True)
class Side:
    thread: Sequence[Shown]
    is_current: bool  # whether the conversation's branch goes through it

    @property
    def last(self) -> Message:
        return self.thread[-1].message

    @property
    def cost(self) -> Cost:
        return Cost.of(call for shown in self.thread for call in shown.message.own_calls)

    @property
    def used_tools(self) -> bool:
        return any(shown.message.tool_call_list for shown in self.thread)

    @property
    def milliseconds(self) -> int:
        """Spent waiting for the model. Tools are left out, as one side may reuse their results."""
        calls = (call for shown in self.thread for call in shown.message.own_calls)
        return sum(call.duration_ms or 0 for call in calls)


def comparison_in(conversation: Conversation, run_id: int) -> Run:
    return get_object_or_404(conversation.runs.exclude(compared_with=None), pk=run_id)


def comparison_of_tab(request: HttpRequest, conversation: Conversation) -> Run | None:
    """The one on whose page an action was taken."""
    id = request.headers.get("Chat-Comparison", "")
    return comparison_in(conversation, int(id[:18])) if id.isdecimal() else None


def comparison_context(conversation: Conversation, run: Run) -> dict[str, Any]:
    """`run` is read before the messages, so one that ends in between is still watched."""
    thread = Thread.load(conversation)
    tree = thread.paging.tree
    own = [id for id, link in tree.messages.items() if link.run_id == run.pk]
    first_path, second_path = tree.ids(run.compared_with_id), tree.ids(max(own, default=None))
    if run.question_id not in {*first_path[:-1]} & {*second_path[:-1]}:
        raise Http404  # it comes from a file that was edited

    def from_question(path: list[int]) -> tuple[Shown, Side]:
        places = range(path.index(run.question_id), len(path))
        question, *answer = thread.context(path, places)["thread"]
        return question, Side(answer, path[-1] in thread.paging.current)

    (question, first), (_, second) = from_question(first_path), from_question(second_path)
    return {
        "conversation": conversation,
        "comparison": run,
        "question": question,
        "first": first,
        "second": second,
        "thread": [question],
        "run": run if run.is_running and not second.last.is_waiting else None,
        "other_leaf": second.last.pk,
        "newest": thread.paging.newest,
    }
