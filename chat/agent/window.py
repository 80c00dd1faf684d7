"""How a model's window is shared out, and how full the next request will make it."""

import json
import re
from dataclasses import dataclass, replace

from chat.agent.context import Options, Request
from chat.agent.messages import AnyMessage, UserMessage
from chat.agent.pictures import PICTURE_TOKENS
from chat.agent.tokens import count_tokens

MESSAGE_TOKENS = 6  # what a chat template puts around a message or a call
RECENT_TOKENS = 20_000
RESULT_TOKENS = 16_000
SUMMARY_TOKENS = 8_000
# For a model whose profile names no limit: without thinking, and with it.
ANSWER_TOKENS = {False: 8_192, True: 16_384}
SMALLEST = 1_024
MAX_SCALE = 2.5
# How DeepSeek, OpenAI and vLLM, then Anthropic, then llama.cpp name the window in an error.
# Groq's and OpenAI's limit for a minute is a window too: no larger request is ever taken.
_STATED_WINDOW = re.compile(
    r"(?:maximum context length is |tokens > |available context size \(|\(I?TPM\): Limit )"
    r"(\d{4,9})\b"
)


@dataclass(frozen=True, slots=True)
class Window:
    """`budget`, if it is smaller, compacts sooner than the window's `size` would."""

    size: int
    max_tokens: int
    budget: int | None = None

    @property
    def answer(self) -> int:
        return min(self.max_tokens, self.size // 5)

    @property
    def room(self) -> int:
        """The most that a request can hold."""
        return self.size - self.answer

    @property
    def threshold(self) -> int:
        """Past this a request is compacted. The margin is for the estimate's error."""
        return min(self.room - self.size // 20, self.budget or self.size)

    @property
    def recent(self) -> int:
        return min(RECENT_TOKENS, self._usable // 4)

    @property
    def result(self) -> int:
        return min(RESULT_TOKENS, self._usable // 8)

    @property
    def summary(self) -> int:
        return min(SUMMARY_TOKENS, self._usable // 8)

    @property
    def _usable(self) -> int:
        return max(min(self.size, self.budget or self.size), SMALLEST)

    def limit(self, options: Options) -> Options:
        return replace(options, max_tokens=self.answer, result_tokens=self.result, window=self.size)

    def after_overflow(self, needed: int, error: str) -> "Window":
        """The window that the error names, or else a guess. `needed` includes the answer."""
        stated = _STATED_WINDOW.search(error)
        if stated and int(stated[1]) < self.size:
            size = int(stated[1])
        elif needed > self.size:
            return self  # it was not expected to fit, so nothing new is known
        else:
            # If the window is as we thought, our count was too low.
            size = (self.size if stated else needed) * 2 // 3
        return replace(self, size=min(self.size, max(size, SMALLEST)))


@dataclass(frozen=True, slots=True)
class Calibration:
    """Corrects estimates by the last request whose size the provider reported."""

    reported: int = 0
    estimated: int = 0
    is_current: bool = False  # whether the next request begins with that one

    @property
    def scale(self) -> float:
        """How many of the model's tokens one of ours is worth."""
        return min(max(self.reported / max(self.estimated, 1), 1), MAX_SCALE)

    def size(self, estimate: int) -> int:
        if not self.is_current:
            return round(estimate * self.scale)
        added = (estimate - self.estimated) * self.scale
        # A server that drops history reports too little, and must not hide the growth.
        return round(max(self.reported + added, estimate * 0.7))


def request_tokens(request: Request) -> int:
    return fixed_tokens(request) + sum(map(message_tokens, request.messages))


def fixed_tokens(request: Request) -> int:
    """What no compaction can shorten."""
    tools = [[tool.name, tool.description, tool.parameters] for tool in request.tools]
    text = request.system + json.dumps(tools, ensure_ascii=False)
    if schema := request.options.output_schema:
        text += json.dumps(schema, ensure_ascii=False)
    return count_tokens(text) + 3 * MESSAGE_TOKENS * len(tools)


def message_tokens(message: AnyMessage) -> int:
    tokens = MESSAGE_TOKENS + count_tokens(message.content) + PICTURE_TOKENS * len(message.pictures)
    if isinstance(message, UserMessage):
        return tokens
    for call in message.tool_calls:
        result = call.result.content if call.result else ""
        tokens += 3 * MESSAGE_TOKENS + count_tokens(call.name + call.arguments + result)
    return tokens + count_tokens(message.reasoning_content)
