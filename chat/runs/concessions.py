"""What a branch's requests leave out, since the provider has refused it to this account."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from chat.agent.context import Options
from chat.agent.events import Failure, FailureKind
from chat.calls.response import Response
from chat.models import Message, ModelCall


@dataclass(frozen=True, slots=True)
class Concessions:
    """Its fields are those of `Options`."""

    unsigned: int = 0
    hides_reasoning: bool = False

    @classmethod
    def of(cls, path: Sequence[Message], model: str) -> "Concessions":
        """Those of this model's last answer on the branch."""
        calls = (call for each in reversed(path) for call in reversed(each.model_call_list))
        wanted = model, ModelCall.Purpose.ANSWER
        last = next((call for call in calls if (call.model, call.purpose) == wanted), None)
        options = last.options if last else {}
        return cls(options.get("unsigned", 0), options.get("hides_reasoning", False))

    def after(self, response: Response, places: int) -> "Concessions":
        """The same, unless another try without something may pass. `places` counts the history."""
        ending = response.reply.ending
        if isinstance(ending, Failure) and response.first_token_ms is None:
            if ending.kind is FailureKind.FOREIGN_REASONING:
                return replace(self, unsigned=places)
            if ending.kind is FailureKind.NO_SUMMARIES:
                return replace(self, hides_reasoning=True)
        return self

    def apply(self, options: Options) -> Options:
        return replace(options, unsigned=self.unsigned, hides_reasoning=self.hides_reasoning)
