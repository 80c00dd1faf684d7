"""What is stored. Rows that point at each other inside one conversation use `DO_NOTHING`: they
are deleted together, and a cascade down a long chain of parents would recurse.
"""

from chat.models.agent import Agent, AgentVersion
from chat.models.attachment import Attachment
from chat.models.conversation import Conversation
from chat.models.document import Document, Original, Passage
from chat.models.entry import MessageEntry, PassageEntry
from chat.models.evaluation import Evaluation, Result
from chat.models.folder import Folder
from chat.models.imports import Import
from chat.models.ledger import LedgerEntry
from chat.models.mcp_secret import McpSecret
from chat.models.message import Message, ToolCall
from chat.models.model_call import ModelCall
from chat.models.preferences import Preferences
from chat.models.prefix import Prefix
from chat.models.quota import Quota
from chat.models.rating import Case, Rating
from chat.models.recording import JournalEntry, Recording, RequestPart
from chat.models.run import Run
from chat.models.share import Share
from chat.models.token import ApiToken
from chat.models.vector import Embedder, Vector

__all__ = [
    "Agent",
    "AgentVersion",
    "ApiToken",
    "Attachment",
    "Case",
    "Conversation",
    "Document",
    "Embedder",
    "Evaluation",
    "Folder",
    "Import",
    "JournalEntry",
    "LedgerEntry",
    "McpSecret",
    "Message",
    "MessageEntry",
    "ModelCall",
    "Original",
    "Passage",
    "PassageEntry",
    "Preferences",
    "Prefix",
    "Quota",
    "Rating",
    "Recording",
    "RequestPart",
    "Result",
    "Run",
    "Share",
    "ToolCall",
    "Vector",
]
