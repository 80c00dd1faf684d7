"""Reads the frames of an OpenAI-style stream, in every dialect, whatever the profile."""

from collections.abc import Iterator
from typing import Any

from chat.agent.events import LOGPROBS, StopReason
from chat.agent.notices import Notice
from chat.providers.emitter import FILTERED, REFUSED, WINDOW_FULL, Emitter
from chat.providers.errors import ProviderError
from chat.providers.frames import BadStream, Frame, field, objects
from chat.providers.openai.calls import ToolCallSorter
from chat.providers.openai.details import ReasoningDetails
from chat.providers.openai.markup import ThinkTags, has_leaked_call
from chat.providers.openai.usage import read_usage

# What each finish reason means, and its notice. Gateways pass on their upstream's words.
ENDINGS = {
    word: (reason, notice)
    for words, reason, notice in [
        ("stop end_turn stop_sequence eos eos_token", StopReason.END_TURN, ""),
        ("tool_calls function_call tool_use", StopReason.TOOL_USE, ""),
        ("length max_tokens max_output_tokens", StopReason.MAX_TOKENS, ""),
        ("model_length model_context_window_exceeded", StopReason.MAX_TOKENS, WINDOW_FULL),
        ("content_filter sensitive safety recitation", StopReason.OTHER, FILTERED),
        ("prohibited_content blocklist spii", StopReason.OTHER, FILTERED),  # Gemini
        ("guardrail_intervened content_filtered", StopReason.OTHER, FILTERED),  # Bedrock
        ("refusal", StopReason.OTHER, REFUSED),
    ]
    for word in words.split()
}
# These come as finish reasons, but mean that the provider broke the answer off.
INTERRUPTIONS = (
    *("insufficient_system_resource", "aborted"),  # DeepSeek
    "abort",  # vLLM
    "network_error",  # GLM
    "error",  # OpenRouter, Mistral
    *("function_call_filter", "malformed_function_call"),  # Gemini
)
LEAKED_CALL = Notice("call_as_text")


class Decoder:
    def __init__(self, emit: Emitter) -> None:
        self._emit = emit
        self._calls = ToolCallSorter(emit)
        self._details = ReasoningDetails()
        self._content = ThinkTags(self._report_text, emit.reasoning)
        self._answer: list[str] = []
        self._usage: dict[str, Any] = {}
        self._logprobs: dict[str, list[Any]] = {}
        self._has_deltas = False
        emit.on_flush = self._content.flush

    def read(self, frame: Frame) -> bool:
        data = frame.data
        if data is None:
            return True
        if usage := data.get("usage"):
            self._read_usage(usage)
        if isinstance(groq := data.get("x_groq"), dict):
            self._read_usage(groq.get("usage"))
            if groq.get("error"):
                raise ProviderError(groq)
        if data.get("error") or frame.event == "error":
            raise ProviderError(data)
        if choices := objects(data, "choices"):
            self._read_choice(choices[0])
        elif data.get("detail") or _words(data.get("message")):  # an error with no wrapper
            raise ProviderError(data)
        return False

    def finish(self) -> None:
        self._content.flush()
        self._calls.finish()
        # After a finish reason, broken arguments are the model's mistake, and the toolbox tells it.
        if not self._emit.reason and not self._calls.are_whole():
            raise BadStream("a tool call whose arguments are cut off, so nothing was run")
        if items := self._details.items():
            self._emit.passback("reasoning_details", {"items": items})
        if self._logprobs:
            self._emit.passback(LOGPROBS, {"content": None, "refusal": None} | self._logprobs)
        if not (self._calls or self._has_ended_short()) and has_leaked_call("".join(self._answer)):
            self._emit.notice = LEAKED_CALL

    def _read_choice(self, choice: dict[str, Any]) -> None:
        if usage := choice.get("usage"):  # Moonshot
            self._read_usage(usage)
        if delta := field(choice, "delta", dict):
            self._has_deltas = True
            self._read_delta(delta)
        elif not self._has_deltas:
            # Beside deltas these repeat them: Perplexity's `message`, Together's `text`.
            self._read_delta(field(choice, "message", dict) or {"content": choice.get("text")})
        if logprobs := choice.get("logprobs"):
            self._read_logprobs(logprobs)
        if choice.get("error"):
            raise ProviderError(choice)
        if (reason := choice.get("finish_reason")) and reason != "null":  # DashScope's "not yet"
            self._read_finish(str(reason))
            # OpenRouter can say `tool_calls` where its upstream ran into the token limit.
            native = str(choice.get("native_finish_reason")).lower()
            if native in ENDINGS and ENDINGS[native][0] is StopReason.MAX_TOKENS:
                self._read_finish(native)

    def _read_delta(self, delta: dict[str, Any]) -> None:
        reasoning = delta.get("reasoning_content") or delta.get("reasoning")
        if delta.get("reasoning_details"):
            # OpenRouter sends the same words in both places.
            words = "".join(map(self._details.add, objects(delta, "reasoning_details")))
            reasoning = reasoning or words
        if reasoning:
            self._emit.reasoning(_words(reasoning))
        if content := delta.get("content"):
            if isinstance(content, str):
                self._content.feed(content)
            else:
                self._read_parts(objects(delta, "content"), has_reasoning=bool(reasoning))
        if refusal := delta.get("refusal"):
            self._read_refusal(refusal)
        if delta.get("tool_calls"):
            for fragment in objects(delta, "tool_calls"):
                self._calls.read(fragment)
        elif function := delta.get("function_call"):  # the form from before `tool_calls`
            self._calls.read({"function": function})
        if extra_content := delta.get("extra_content"):
            self._calls.keep_stray(extra_content)

    def _read_parts(self, parts: list[dict[str, Any]], has_reasoning: bool) -> None:
        for part in parts:
            match part.get("type"):
                case "thinking" | "reasoning" if not has_reasoning:
                    # Mistral's form, then that of Databricks.
                    self._emit.reasoning(_words(part.get("thinking") or part.get("summary")))
                case "refusal":
                    self._read_refusal(part.get("refusal"))
                case "text" | None:
                    self._content.feed(field(part, "text", str))

    def _read_refusal(self, refusal: Any) -> None:
        self._content.flush()
        self._emit.text(_words(refusal), is_refusal=True)
        self._emit.notice = REFUSED

    def _read_logprobs(self, logprobs: Any) -> None:
        """Servers that were not asked for them send a number here, or an object of nulls."""
        for key in ("content", "refusal") if isinstance(logprobs, dict) else ():
            if (tokens := logprobs.get(key)) and isinstance(tokens, list):
                self._logprobs.setdefault(key, []).extend(tokens)

    def _report_text(self, text: str) -> None:
        self._answer.append(text)
        self._emit.text(text)

    def _read_usage(self, usage: Any) -> None:
        """Counts are running totals, in which null and 0 mean no news."""
        if isinstance(usage, dict):
            self._usage |= {key: value for key, value in usage.items() if value}
        if (total := read_usage(self._usage)).input or total.output:
            self._emit.usage = total

    def _read_finish(self, sent: str) -> None:
        word = sent.partition(":")[0].lower()  # Gemini adds its cause after a colon
        if word in INTERRUPTIONS:
            raise ProviderError({"message": f"the answer was interrupted ({sent})"})
        reason, notice = ENDINGS.get(word, (StopReason.OTHER, ""))
        # A second finish frame may bring bad news, but cannot take it back.
        if self._emit.reason is not StopReason.MAX_TOKENS:
            self._emit.reason = reason
        self._emit.notice = self._emit.notice or notice

    def _has_ended_short(self) -> bool:
        return bool(self._emit.notice) or self._emit.reason is StopReason.MAX_TOKENS


def as_frames(completion: dict[str, Any]) -> Iterator[Frame]:
    """The decoder reads a choice's whole `message` as it does a delta."""
    if choices := objects(completion, "choices"):
        for index, call in enumerate(objects(field(choices[0], "message", dict), "tool_calls")):
            call["index"] = index  # they may have no ids to tell them apart
        yield Frame("", completion)
        yield Frame("", None)


def _words(value: Any) -> str:
    """The text of a string, of a part, or of a list of parts."""
    if isinstance(value, str):
        return value
    parts = value if isinstance(value, list) else [value]
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return "".join(text for text in texts if isinstance(text, str))
