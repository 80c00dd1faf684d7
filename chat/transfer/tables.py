"""What an exported file holds of each model, and what it leaves out on purpose.

A new field needs one line here. A file that lacks it gives it the model's default, so `VERSION`
rises only with a release whose files an earlier one could not read, or would misread.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from typing import Any
from uuid import UUID

from chat.models import (
    Agent,
    AgentVersion,
    ApiToken,
    Attachment,
    Case,
    Conversation,
    Document,
    Embedder,
    Evaluation,
    Folder,
    Import,
    JournalEntry,
    LedgerEntry,
    McpSecret,
    Message,
    MessageEntry,
    ModelCall,
    Original,
    Passage,
    PassageEntry,
    Preferences,
    Prefix,
    Quota,
    Rating,
    Recording,
    RequestPart,
    Result,
    Run,
    Share,
    ToolCall,
    Vector,
)

FORMAT = "agentsite"
VERSION = 2

NESTED = "The row stands inside its conversation."
LEASE = "It belongs to a live run, and an import never brings one."


@dataclass(frozen=True, eq=False)
class Table:
    """`name` is its key in the file, and `within` the lookup that leads to its conversation."""

    name: str
    model: Any
    within: str
    exported: tuple[str, ...]
    excluded: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def fields(self) -> list[Any]:
        return [self.model._meta.get_field(name) for name in self.exported]


CONVERSATION = Table(
    "conversations",
    Conversation,
    "pk",
    (
        "id",
        "kind",
        "title",
        "is_renamed",
        "is_pinned",
        "is_archived",
        "folder",
        "import_key",
        "agent_name",
        "agent_title",
        "agent_version",
        "system_prompt",
        "model",
        "thinking",
        "effort",
        "temperature",
        "tools_allowed",
        "tools_barred",
        "tools_off",
        "leaf",
        "rerun_of",
        "rerun_leaf",
        "rerun_notice",
        "token_name",
        "created_at",
        "updated_at",
    ),
    {
        "owner": "An import belongs to the user who imports it.",
        "token": "It is a credential of the site that issued it.",
        "result": "Evaluations are not exported.",
        "always_allowed": "An import authorises nothing.",
        "agent": "Here, an agent of that name could be another one.",
        "own_settings": "With no agent to follow, all of them are its own.",
        "copy_key": "The importer makes it from the id.",
        "hidden_at": "Only a conversation that is whole is exported.",
        "left_leaves": "It is where a reader has been, and no part of what was said.",
        "spare_messages": "They are exported as the ordinary messages that they look like.",
    },
)
MESSAGES = Table(
    "messages",
    Message,
    "conversation",
    (
        "id",
        "parent",
        "run",
        "role",
        "sent_as",
        "state",
        "content",
        "files",
        "reasoning_content",
        "reasoning_ms",
        "passback",
        "model",
        "notice",
        "summarised",
        "clipped",
        "created_at",
    ),
    {"conversation": NESTED},
)
TOOL_CALLS = Table(
    "tool_calls",
    ToolCall,
    "message__conversation",
    (
        "id",
        "message",
        "call_id",
        "name",
        "arguments",
        "state",
        "result",
        "source",
        "files",
        "started_at",
        "duration_ms",
        "approver",
        "decision",
        "decided_at",
    ),
    {"decided_by": "A file names no user: here, the name could be someone else's."},
)
RUNS = Table(
    "runs",
    Run,
    "conversation",
    (
        "id",
        "question",
        "compared_with",
        "state",
        "model",
        "thinking",
        "effort",
        "temperature",
        "agent_name",
        "agent_version",
        "max_steps",
        "created_at",
        "ended_at",
    ),
    {
        "conversation": NESTED,
        "ticket": "It stands for a form on a page of the site that served it.",
        "holder": LEASE,
        "lease_expires_at": LEASE,
        "stop_requested": LEASE,
        "revision": LEASE,
    },
)
MODEL_CALLS = Table(
    "model_calls",
    ModelCall,
    "conversation",
    (
        "id",
        "run",
        "message",
        "leaf",
        "purpose",
        "profile",
        "model",
        "options",
        "excerpt",
        "request_digest",
        "estimated_tokens",
        "window",
        "warning",
        "state",
        "status",
        "stop_reason",
        "error",
        "input_tokens",
        "output_tokens",
        "cached_tokens",
        "reasoning_tokens",
        "cache_written_tokens",
        "cost",
        "retry_in_ms",
        "started_at",
        "first_token_ms",
        "duration_ms",
    ),
    {
        "conversation": NESTED,
        "url": "A provider's address in a file could lead someone to send their key there.",
    },
)
REQUEST_PARTS = Table(
    "request_parts",
    RequestPart,
    "conversation",
    ("number", "data"),
    {
        "id": "Recordings name a part by its number.",
        "conversation": NESTED,
        "digest": "It is computed from the data.",
    },
)
RECORDINGS = Table(
    "recordings",
    Recording,
    "call__conversation",
    ("call", "inputs_part", "request_spans", "caller_spans", "response"),
)
ATTACHMENTS = Table(
    "attachments",
    Attachment,
    "conversation",
    ("digest", "text", "data"),
    {"id": "Messages name a file by its digest.", "conversation": NESTED},
)
RATINGS = Table(
    "ratings",
    Rating,
    "conversation",
    ("message", "is_good", "note", "agent_version", "created_at"),
    {
        "id": "Nothing in a file points at it.",
        "conversation": NESTED,
        "agent": "It lets that agent's owner read the branch, and an import authorises nothing.",
    },
)

# In the order of insertion: only a reference that may be null can point down this list.
ROWS = (MESSAGES, ATTACHMENTS, TOOL_CALLS, RUNS, MODEL_CALLS, REQUEST_PARTS, RECORDINGS, RATINGS)
TABLES = (CONVERSATION, *ROWS)
TABLE_OF = {table.model: table for table in TABLES}

EXCLUDED_MODELS = {
    Folder: "It is only a name, which stands in its conversations and in the file's list.",
    Import: "It is the progress of an import, and no part of a conversation.",
    Agent: "A conversation has its own copy of what it uses of its agent.",
    AgentVersion: "Each model call has the instructions and the options that it was sent.",
    Document: "It belongs to an agent, or is made again from an attachment.",
    Original: "It belongs to an agent's document.",
    Passage: "Those that the model was given stand in its tool calls' results.",
    PassageEntry: "It is made from its passage.",
    Vector: "It is made from its passage.",
    Embedder: "It says how this installation's embedding model is doing.",
    MessageEntry: "It is made again from its message.",
    Prefix: "It lets a token go on with a conversation, and an import has no token.",
    Case: "It belongs to an agent, whose cases are written out as a suite.",
    Evaluation: "It belongs to an agent or a suite. Its conversations are ordinary ones.",
    Result: "It belongs to an evaluation.",
    Share: "Its link is a credential, and leads to this installation.",
    ApiToken: "It is a credential, and no part of a conversation.",
    McpSecret: "It is a credential, and no part of a conversation.",
    Quota: "It belongs to a user, and outlives their conversations.",
    Preferences: "They belong to a user, and are no part of a conversation.",
    LedgerEntry: "It is what this installation paid, and an import costs nothing.",
    JournalEntry: "What a call has journalled is exported as its recording's response.",
}

# A row's values by field name. A reference holds the `id` of the row that it points at,
# but a folder is given by its name. A bulky value may be `Spooled`.
Row = dict[str, Any]


def key_of(id: UUID) -> str:
    """The import key of the conversation that has this id in an export."""
    return sha256(json.dumps([FORMAT, str(id)]).encode()).hexdigest()


@dataclass(frozen=True, slots=True)
class Folders:
    """The names of all of a user's folders, so that the empty ones come along too."""

    names: list[str]


@dataclass(frozen=True, slots=True)
class Chat:
    """One conversation on its way in, from whatever format. Each table's rows come oldest first."""

    rows: Mapping[Table, list[Row]]
    key: str = ""  # names it, so that it is imported only once

    @property
    def id(self) -> UUID:
        id: UUID = self.rows[CONVERSATION][0]["id"]
        return id
