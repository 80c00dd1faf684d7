"""The tool with which a model reads the part of a large result that was clipped."""

from uuid import UUID

from chat.agent.tokens import head_length
from chat.runtime import runtime
from chat.tools.context import ToolContext
from chat.tools.tool import ToolError, tool


@tool(files=False)
async def read_result(call_id: str, start: int, context: ToolContext) -> str:
    """Read on in a tool result that has a part left out, from the character at `start`."""
    text, tokens = await runtime.read(_load, UUID(context.conversation_id), call_id)
    if not 0 <= start < len(text):
        raise ToolError(f"That result has {len(text)} characters, so start must be less.")
    # Small enough not to be clipped in its turn.
    end = start + head_length(text[start : start + tokens * 4], tokens * 3 // 4)
    rest = f"The next start is {end}." if end < len(text) else "This is the end."
    return f"{text[start:end]}\n[{start} to {end} of {len(text)} characters. {rest}]"


def _load(conversation_id: UUID, call_id: str) -> tuple[str, int]:
    from chat.models import ModelCall, ToolCall  # the schema is also read without Django

    call = ToolCall.objects.filter(message__conversation=conversation_id, call_id=call_id).first()
    if call is None:
        raise ToolError(f"This conversation has no tool call with the id {call_id!r}.")
    calls = ModelCall.objects.filter(conversation=conversation_id)
    asking = calls.filter(purpose=ModelCall.Purpose.ANSWER).latest("pk")
    return call.result, asking.options["result_tokens"]
