"""Why a run was not started, or an action not taken. Each door shows these in its own way."""

from chat.agent.notices import Notice
from chat.models import Conversation, disk
from chat.runs import quota


class Refused(Exception):
    """No run was started and nothing was stored. The message says why."""

    status = 400


class Busy(Refused):
    status = 409

    def __init__(self) -> None:
        super().__init__(Notice("conversation_busy"))


class MovedOn(Refused):
    def __init__(self) -> None:
        super().__init__(Notice("conversation_moved_on"))


class NoSuchAgent(Refused):
    """Or it is not shared with the caller, who must not be able to tell."""

    status = 404

    def __init__(self) -> None:
        super().__init__(Notice("no_such_agent"))


class TooLong(Refused):
    status = 413


class TooMany(Refused):
    status = 429

    def __init__(self, excess: quota.Excess) -> None:
        super().__init__(excess.why)
        self.retry_after = excess.seconds


class ShuttingDown(Refused):
    status = 503


class AlreadySent(Refused):
    """The same form has been here before."""

    def __init__(self, conversation: Conversation) -> None:
        super().__init__("This message has been sent already.")
        self.conversation = conversation


def check_writable(conversation: Conversation) -> None:
    """Refuse a question or a change of settings in a conversation that can only be read."""
    if conversation.kind == Conversation.Kind.EVALUATION:
        raise Refused(Notice("evaluation_is_read_only"))
    if conversation.is_read_only:
        raise Refused(Notice("relayed_is_read_only"))


def not_stored(error: Exception | str) -> str:
    """What to tell someone whose run could not begin for an error of the database."""
    return Notice("disk_full") if disk.is_to_blame(error) else Notice("not_stored", cause=error)


class NotStored(Refused):
    status = 503
