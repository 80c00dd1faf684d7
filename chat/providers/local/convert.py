"""Converting a SmolLM3 or Llama model from safetensors to a Q4_0 GGUF file, without torch."""

import json
import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Quant
from numpy.typing import NDArray

from chat.providers.local.errors import UnconvertibleError
from chat.providers.local.source import DESCRIPTIONS, TEMPLATE
from chat.providers.local.template import adapt_smollm3
from chat.providers.local.vocabulary import Vocabulary
from chat.providers.local.weights import Tensor, list_tensors

ARCHITECTURES = {"smollm3": gguf.MODEL_ARCH.SMOLLM3, "llama": gguf.MODEL_ARCH.LLAMA}
UNSUPPORTED_OPTIONS = ("rope_scaling", "attention_bias", "mlp_bias", "quantization_config")
ROWS_AT_ONCE = 1024  # SmolLM3's embedding alone is 1 GB as float32


@dataclass(frozen=True)
class Converter:
    config: dict[str, Any]
    vocabulary: Vocabulary
    template: str

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Read everything but the weights, and refuse a model that we would get wrong."""
        with _expecting_usual_files():
            config, tokenizer, settings = (
                json.loads((folder / name).read_bytes()) for name in DESCRIPTIONS
            )
            _check_supported(config)
            vocabulary = Vocabulary.parse(tokenizer, config, settings["eos_token"])
            return cls(config, vocabulary, _read_template(folder, config, settings))

    def measure(self, shards: list[Path]) -> int:
        """The bytes that the converted weights will take."""
        with _expecting_usual_files():
            return sum(_converted_size(*each) for each in self._name_tensors(shards).items())

    def write(self, name: str, shards: list[Path], target: Path) -> None:
        writer = gguf.GGUFWriter(target, self.config["model_type"])
        with _expecting_usual_files(), closing(writer):
            writer.add_name(name)
            writer.add_chat_template(self.template)
            self.vocabulary.add_to(writer)
            self._add_dimensions(writer)
            self._write_tensors(writer, self._name_tensors(shards))

    def _add_dimensions(self, writer: gguf.GGUFWriter) -> None:
        config = self.config
        writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
        writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
        writer.add_block_count(config["num_hidden_layers"])
        writer.add_context_length(config["max_position_embeddings"])
        writer.add_embedding_length(config["hidden_size"])
        writer.add_feed_forward_length(config["intermediate_size"])
        writer.add_vocab_size(config["vocab_size"])
        writer.add_head_count(config["num_attention_heads"])
        writer.add_head_count_kv(config["num_key_value_heads"])
        writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
        writer.add_rope_freq_base(config["rope_theta"])
        writer.add_rope_dimension_count(self._head_size)
        writer.add_key_length(self._head_size)
        writer.add_value_length(self._head_size)

    @property
    def _head_size(self) -> int:
        config = self.config
        return int(config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"])

    def _name_tensors(self, shards: list[Path]) -> dict[str, Tensor]:
        architecture = ARCHITECTURES[self.config["model_type"]]
        names = gguf.get_tensor_name_map(architecture, self.config["num_hidden_layers"])
        named = {}
        for tensor in (tensor for shard in shards for tensor in list_tensors(shard)):
            name = names.get_name(tensor.name, try_suffixes=(".weight",))
            if name is None:
                raise UnconvertibleError(f"it has an unknown tensor, {tensor.name}")
            named[name] = tensor
        return named

    def _write_tensors(self, writer: gguf.GGUFWriter, tensors: dict[str, Tensor]) -> None:
        # Announcing every tensor first lets us hold just one of them in memory at a time.
        for name, tensor in tensors.items():
            quant, size = _choose_quant(name, tensor), _converted_size(name, tensor)
            writer.add_tensor_info(name, tensor.shape, np.dtype(np.float32), size, quant)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for name, tensor in tensors.items():
            data = _quantize(tensor, _choose_quant(name, tensor))
            if name.endswith((".attn_q.weight", ".attn_k.weight")):
                data = _interleave_halves(data, self._head_size)
            writer.write_tensor_data(data)


def _check_supported(config: dict[str, Any]) -> None:
    if (architecture := config.get("model_type")) not in ARCHITECTURES:
        known = " and ".join(ARCHITECTURES)
        raise UnconvertibleError(f"its architecture is {architecture}, and we convert {known}")
    for option in UNSUPPORTED_OPTIONS:
        if config.get(option):
            raise UnconvertibleError(f"it uses {option}")


def _read_template(folder: Path, config: dict[str, Any], settings: dict[str, Any]) -> str:
    file = folder / TEMPLATE
    stock = file.read_text(encoding="utf-8") if file.exists() else settings.get("chat_template")
    if not isinstance(stock, str):
        raise UnconvertibleError("it has no chat template, so it is not made for chat")
    return adapt_smollm3(stock) if config["model_type"] == "smollm3" else stock


def _choose_quant(name: str, tensor: Tensor) -> Quant:
    if len(tensor.shape) == 1:
        return Quant.F32
    # These two decide the next token directly, and suffer most from rounding.
    return Quant.Q8_0 if name in ("token_embd.weight", "output.weight") else Quant.Q4_0


def _converted_size(name: str, tensor: Tensor) -> int:
    return math.prod(gguf.quant_shape_to_byte_shape(tensor.shape, _choose_quant(name, tensor)))


def _quantize(tensor: Tensor, quant: Quant) -> NDArray[Any]:
    starts = range(0, tensor.shape[0], ROWS_AT_ONCE)
    blocks = (tensor.read_rows(start, start + ROWS_AT_ONCE) for start in starts)
    return np.concatenate([gguf.quantize(block, quant) for block in blocks])


def _interleave_halves(rows: NDArray[Any], head_size: int) -> NDArray[Any]:
    """Reorder for RoPE: transformers rotates a head's two halves, llama.cpp adjacent pairs."""
    return rows.reshape(-1, 2, head_size // 2, rows.shape[1]).swapaxes(1, 2).reshape(rows.shape)


@contextmanager
def _expecting_usual_files() -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError) as error:
        raise UnconvertibleError(f"its files are damaged or unusual ({error!r})") from error
