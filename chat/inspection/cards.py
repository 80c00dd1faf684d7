"""Shows a part of a request as a card of labelled blocks. What is not known is shown as JSON."""

from dataclasses import dataclass
from typing import Any, assert_never

from django.utils.translation import gettext as _

from chat.inspection.parts import BodyPart, PartKind
from chat.inspection.text import as_json, clip
from chat.providers.contents import Content


@dataclass(frozen=True, slots=True)
class CardBlock:
    style: str  # "prose", "thought" or "code"
    text: str
    label: str = ""
    name: str = ""

    @property
    def shown(self) -> str:
        return clip(self.text)


@dataclass(frozen=True, slots=True)
class Card:
    part: BodyPart

    @property
    def title(self) -> str:
        titles = {
            PartKind.OPTIONS: _("Options"),
            PartKind.SYSTEM: _("System prompt"),
            PartKind.TOOLS: _("Tools"),
        }
        return titles.get(self.part.kind) or _("Message %d") % self.part.number

    @property
    def role(self) -> str:
        match self.part:
            case BodyPart(PartKind.MESSAGE, {"role": str(role)}):
                return role
        return ""

    @property
    def blocks(self) -> list[CardBlock]:
        if self.part.kind is PartKind.OPTIONS:
            lines = (f"{key}: {as_json(value, None)}" for key, value in self.part.value.items())
            return [CardBlock("code", "\n".join(lines))]
        return self._blocks(self.part.value)

    def _blocks(self, value: Any) -> list[CardBlock]:
        return [self._block(content) for content in self.part.protocol.contents(value)]

    def _block(self, content: Content) -> CardBlock:
        value, name = content.value, content.name
        match content.kind:
            case "text":
                return CardBlock("prose", value)
            case "reasoning":
                return CardBlock("thought", value, _("reasoning"))
            case "tool":
                return CardBlock("prose", value, _("tool"), name)
            case "schema":
                return CardBlock("code", as_json(value, None))
            case "call":
                arguments = value if isinstance(value, str) else as_json(value, None)
                return CardBlock("code", arguments, _("call"), name)
            case "result" | "error":
                label = _("error from") if content.kind == "error" else _("result of")
                text = "\n".join(block.text for block in self._blocks(value))
                return CardBlock("code", text, label, name)
            case "picture":
                return CardBlock("code", clip(as_json(value, None), 120), _("picture"))
            case "other":
                return CardBlock("code", as_json(value), name)
            case unknown:
                assert_never(unknown)
