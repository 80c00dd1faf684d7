"""Stores a new conversation that begins with a copy of a case's history."""

from chat.evaluation.stand_ins import is_recorded
from chat.evaluation.suites.sample import Sample
from chat.models import Conversation, ToolCall
from chat.transfer.copying import store_with_branch


def store_with_history(conversation: Conversation, sample: Sample) -> None:
    store_with_branch(conversation, sample.history, sample.load_files, _source)


def _source(call: ToolCall) -> str:
    return ToolCall.Source.RECORDED if is_recorded(call) else call.source or ToolCall.Source.NOT_RUN
