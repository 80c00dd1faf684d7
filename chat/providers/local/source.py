"""Naming a model on the hub, and choosing among the files of its repository."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self
from urllib.parse import quote

from chat.providers.local.errors import LocalModelError, UnconvertibleError

CONVERTED_QUANT = "Q4_0"
PREFERRED_QUANTS = ("Q4_K_M", "Q4_0", "Q5_K_M", "Q8_0")
DESCRIPTIONS = ("config.json", "tokenizer.json", "tokenizer_config.json")
TEMPLATE = "chat_template.jinja"

_CHOICE = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?::(.+))?", re.ASCII)
_PART = re.compile(r"-\d{5}-of-\d{5}(?=\.gguf$)")
_WEIGHTS = re.compile(r"model(-\d+-of-\d+)?\.safetensors")


@dataclass(frozen=True)
class HubModel:
    repository: str
    variant: str = ""  # a quantisation such as Q8_0, or a file name

    @classmethod
    def parse(cls, choice: str) -> Self | None:
        """Return None for a path, which includes a relative one such as `models/mine.gguf`."""
        match = _CHOICE.fullmatch(choice)
        if match is None or (choice.lower().endswith(".gguf") and not match[2]):
            return None
        return cls(match[1], match[2] or "")

    @property
    def name(self) -> str:
        return re.sub(r"(?i)[-_.]gguf$", "", self.repository.partition("/")[2])

    @property
    def folder_name(self) -> str:
        parts = [*self.repository.split("/"), quote(self.variant, safe="")]
        return "--".join(filter(None, parts)).lower()

    def choose_files(self, names: Iterable[str]) -> list[str]:
        """Return the parts of one GGUF model or, failing that, what the converter needs."""
        names = sorted(names)
        # An mmproj file is a vision adapter that accompanies a model.
        if ggufs := [name for name in names if name.endswith(".gguf") and "mmproj" not in name]:
            chosen = self._choose_gguf(sorted({_PART.sub("", name) for name in ggufs}))
            return [name for name in ggufs if _PART.sub("", name) == chosen]
        return self._choose_safetensors(names)

    def _choose_gguf(self, models: list[str]) -> str:
        if len(models) == 1 and not self.variant:
            return models[0]
        for variant in [self.variant] if self.variant else PREFERRED_QUANTS:
            ending = re.escape(_PART.sub("", variant).removesuffix(".gguf"))
            for model in models:
                if re.search(rf"(?i)(^|[-_./]){ending}\.gguf$", model):
                    return model
        raise LocalModelError(
            f"{self.repository} has no {self.variant or 'usual quantisation'}. Set AGENT_MODEL to "
            f"{self.repository}:FILE, where FILE is one of: {', '.join(models)}."
        )

    def _choose_safetensors(self, names: list[str]) -> list[str]:
        weights = [name for name in names if _WEIGHTS.fullmatch(name)]
        if not weights or not set(DESCRIPTIONS) <= set(names):
            raise UnconvertibleError(f"{self.repository} lacks safetensors weights or a tokenizer")
        if self.variant.upper() not in ("", CONVERTED_QUANT):
            raise UnconvertibleError(f"only {CONVERTED_QUANT} can be made, not {self.variant}")
        return [name for name in (*DESCRIPTIONS, TEMPLATE) if name in names] + weights
