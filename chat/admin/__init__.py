"""The admin: read-only views of what was stored."""

from chat.admin.agent import AgentAdmin
from chat.admin.conversation import ConversationAdmin
from chat.admin.rating import RatingAdmin
from chat.admin.runs import ModelCallAdmin, RunAdmin
from chat.admin.share import ShareAdmin
from chat.admin.token import ApiTokenAdmin

__all__ = [
    "AgentAdmin",
    "ApiTokenAdmin",
    "ConversationAdmin",
    "ModelCallAdmin",
    "RatingAdmin",
    "RunAdmin",
    "ShareAdmin",
]
