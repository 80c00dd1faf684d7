"""The profile that wrote a recorded request, whatever is configured today."""

from dataclasses import replace

from chat.calls.recording import Recordings, reading
from chat.models import ModelCall
from chat.providers.profile import Profile
from chat.providers.profiles import RECORDED_PROFILES

# What Anthropic itself is sent among a request's options, and a gateway is not.
CACHE_MARK = b'"cache_control":{"type":"ephemeral"}'
BINDING = b'"block_binding":'


def recorded_profile(recordings: Recordings, call: ModelCall) -> Profile:
    profile = RECORDED_PROFILES[call.profile]
    with reading(call):
        is_gateway = call.options.get("is_gateway")
    if is_gateway is None:
        # Version 0.1 did not store it. The address does not settle it, and an import has none.
        has_own_name = call.model.partition(":")[0] != profile.name
        options = b"".join(recordings.request(call)[:1])
        is_gateway = has_own_name and (BINDING if call.is_relayed else CACHE_MARK) not in options
    return replace(profile, is_gateway=is_gateway)
