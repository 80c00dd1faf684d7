"""What translating a caller's body to any other protocol has in common."""

from chat.providers.relay.request import Json

# Values that ask for nothing, and which many clients always send.
DEFAULTS: Json = {
    "frequency_penalty": 0,
    "presence_penalty": 0,
    "logprobs": False,
    "top_logprobs": 0,
    "store": False,
    "modalities": ["text"],
}
# What a message may have beside its role and its content.
FIELDS = {
    # Clients echo the last four. Reasoning goes back as it was recorded, and the rest repeat text.
    "assistant": (
        *("tool_calls", "refusal"),
        *("reasoning_content", "reasoning", "annotations", "parsed"),
    ),
    "tool": ("tool_call_id", "name"),  # the call has the name already
}


def asked_for(body: Json, more_defaults: Json | None = None) -> Json:
    """Without the options that ask for nothing."""
    defaults = DEFAULTS | (more_defaults or {})
    return {key: value for key, value in body.items() if value not in (None, defaults.get(key))}
