"""The wire protocols, each reduced to what the rest of the program needs of it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from chat.agent.context import Request
from chat.agent.messages import AssistantMessage
from chat.providers.anthropic import contents as anthropic_contents
from chat.providers.anthropic import relay as anthropic_relay
from chat.providers.anthropic import request as anthropic_request
from chat.providers.anthropic import stream as anthropic_stream
from chat.providers.contents import BodySections, Content
from chat.providers.emitter import Emitter
from chat.providers.frames import Frame
from chat.providers.openai import contents as openai_contents
from chat.providers.openai import listing as openai_listing
from chat.providers.openai import relay as openai_relay
from chat.providers.openai import request as openai_request
from chat.providers.openai import stream as openai_stream
from chat.providers.profile import Profile
from chat.providers.relay.request import CallerRequest
from chat.providers.responses import contents as responses_contents
from chat.providers.responses import relay as responses_relay
from chat.providers.responses import request as responses_request
from chat.providers.responses import stream as responses_stream


class FrameDecoder(Protocol):
    def read(self, frame: Frame) -> bool:
        """Report one frame to the emitter, and say whether it ends the reply."""

    def finish(self) -> None:
        """Check, once the reply is over, that it is whole."""


@dataclass(frozen=True, slots=True)
class WireProtocol:
    path: str
    headers: Callable[[Profile, str], dict[str, str]]
    # A body is the concatenation of its parts, and a part that did not change is stored once.
    body_parts: Callable[[Profile, Request], list[bytes]]
    # The same for a caller of `/v1/`. See `relay_parts`.
    relay_parts: Callable[
        [Profile, str, CallerRequest, Mapping[int, AssistantMessage]], list[bytes]
    ]
    decoder: Callable[[Emitter], FrameDecoder]
    # The stream that a reply in one JSON object stands for. Nothing, if the object is no reply.
    as_frames: Callable[[dict[str, Any]], Iterator[Frame]]
    # These two read a request back. The first takes its argument apart, or raises `ValueError`.
    sections: Callable[[dict[str, Any]], BodySections]
    contents: Callable[[Any], Iterator[Content]]
    models_path: str
    model_name: Callable[[Profile, str], str] = lambda profile, id: id  # from its id in that list


PROTOCOLS = {
    "openai": WireProtocol(
        "/chat/completions",
        openai_request.headers,
        openai_request.body_parts,
        openai_relay.relay_parts,
        openai_stream.Decoder,
        openai_stream.as_frames,
        openai_contents.sections,
        openai_contents.contents,
        openai_listing.PATH,
        openai_listing.model_name,
    ),
    "responses": WireProtocol(
        "/responses",
        openai_request.headers,
        responses_request.body_parts,
        responses_relay.relay_parts,
        responses_stream.Decoder,
        responses_stream.as_frames,
        responses_contents.sections,
        responses_contents.contents,
        openai_listing.PATH,
        openai_listing.model_name,
    ),
    "anthropic": WireProtocol(
        "/v1/messages",
        anthropic_request.headers,
        anthropic_request.body_parts,
        anthropic_relay.relay_parts,
        anthropic_stream.Decoder,
        anthropic_stream.as_frames,
        anthropic_contents.sections,
        anthropic_contents.contents,
        "/v1/models?limit=1000",  # in pages of 20, unless asked for the maximum
    ),
}


def body_parts(profile: Profile, request: Request) -> list[bytes]:
    return PROTOCOLS[profile.protocol].body_parts(profile.for_model(request.options.model), request)


def relay_parts(
    profile: Profile, model: str, request: CallerRequest, replies: Mapping[int, AssistantMessage]
) -> list[bytes]:
    """A caller's body for this provider. Raises `RelayError` for what cannot be translated.

    `replies` are this model's recorded ones, by their index in the caller's messages.
    """
    return PROTOCOLS[profile.protocol].relay_parts(
        profile.for_model(model), model, request, replies
    )
