"""Models for tests: a small real one, a made-up one, and a stand-in for the hub."""

import hashlib
import json
import select
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import numpy as np
import platformdirs
import pytest
from numpy.typing import NDArray

from chat.providers.local import obtain
from chat.providers.local.errors import HubRefusedError

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
COMMIT = "c0ffee00" * 5
# The shape of SmolLM3's template, with its faults: a date, an unclosed turn and no tool calls.
MADE_UP_TEMPLATE = r"""
{%- set reasoning_mode = "/think" if enable_thinking else "/no_think" -%}
{{- "<|im_start|>system\nMode " + reasoning_mode -}}
{%- set today = strftime_now("%Y") -%}
{{- " in " ~ today -}}
{%- if tools -%}{{- "<|im_end|>\n" -}}{%- endif -%}
{%- for message in messages -%}{{- message.content -}}{%- endfor -%}
"""


def small_model() -> Path:
    """Return a real model's GGUF file, kept between runs. Skips the test if the hub refuses it."""
    try:
        return obtain(SMALL_MODEL, Path(platformdirs.user_cache_dir("agentsite-tests")), print).path
    except HubRefusedError as error:
        pytest.skip(str(error))


def made_up_weights() -> dict[str, NDArray[np.float32]]:
    shapes: dict[str, tuple[int, ...]] = {"embed_tokens": (1100, 64), "norm": (64,)}
    shapes |= {f"layers.0.{name}_layernorm": (64,) for name in ("input", "post_attention")}
    shapes |= {f"layers.0.mlp.{name}_proj": (64, 64) for name in ("gate", "up", "down")}
    shapes |= {f"layers.0.self_attn.{name}_proj": (64, 64) for name in "qo"}
    shapes |= {f"layers.0.self_attn.{name}_proj": (32, 64) for name in "kv"}
    random = np.random.default_rng(0)
    return {
        f"model.{name}.weight": random.uniform(-1, 1, shape).astype(np.float32)
        for name, shape in shapes.items()
    }


def made_up_repository(**config: Any) -> dict[str, bytes]:
    """Return the files of a one-layer model that talks nonsense, but that llama.cpp can load."""
    descriptions = {
        "config.json": _made_up_config() | config,
        "tokenizer.json": _made_up_tokenizer(),
        "tokenizer_config.json": {"eos_token": "<|im_end|>", "chat_template": MADE_UP_TEMPLATE},
    }
    files = {name: json.dumps(value).encode() for name, value in descriptions.items()}
    return files | {"model.safetensors": _pack_bfloat16(made_up_weights())}


def _made_up_config() -> dict[str, Any]:
    return {
        "model_type": "smollm3",
        "vocab_size": 1100,
        "hidden_size": 64,
        "intermediate_size": 64,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "num_key_value_heads": 1,
        "max_position_embeddings": 512,
        "rms_norm_eps": 1e-6,
        "rope_theta": 10000,
    }


def _made_up_tokenizer() -> dict[str, Any]:
    # Byte-level BPE spells the printable bytes as themselves, and the other 68 from U+0100 on.
    tokens = [*map(chr, [*range(33, 127), *range(161, 173), *range(174, 324)]), "ab"]
    splitters = [{"type": "Digits", "individual_digits": True}, {"type": "ByteLevel"}]
    return {
        "pre_tokenizer": {"pretokenizers": splitters},
        "model": {"vocab": {token: i for i, token in enumerate(tokens)}, "merges": [["a", "b"]]},
        "added_tokens": [{"id": len(tokens), "content": "<|im_end|>", "special": True}],
    }


def _pack_bfloat16(weights: dict[str, NDArray[np.float32]]) -> bytes:
    entries, data = {}, b""
    for name, values in weights.items():
        start = len(data)
        data += (values.view(np.uint32) >> 16).astype("<u2").tobytes()
        entries[name] = {"dtype": "BF16", "shape": values.shape, "data_offsets": [start, len(data)]}
    header = json.dumps(entries).encode()
    return len(header).to_bytes(8, "little") + header + data


class Hub(ThreadingHTTPServer):
    """Serves `repositories` on loopback, and answers 403 for any other."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _HubHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories: dict[str, dict[str, bytes]] = {}
        self.failures: dict[str, int] = {}  # a status, by the name of a repository or a file
        self.requests: list[str] = []
        self.downloads: list[str] = []
        self.stalls = False  # while true, weights stop halfway
        self.stalled = 0  # the clients that are waiting for the other half


@contextmanager
def serving_tiny_model() -> Iterator[Hub]:
    with Hub() as hub:
        hub.repositories = {"me/tiny": made_up_repository()}
        threading.Thread(target=hub.serve_forever, args=[0.01]).start()
        try:
            yield hub
        finally:
            hub.stalls = False
            hub.shutdown()


class _HubHandler(BaseHTTPRequestHandler):
    server: Hub

    def do_GET(self) -> None:
        self.server.requests.append(self.path)
        path = unquote(urlsplit(self.path).path).removeprefix("/api/models").lstrip("/")
        repository, _, name = path.partition(f"/resolve/{COMMIT}/")
        files = self.server.repositories.get(repository)
        status = self.server.failures.get(name or repository)
        if status or files is None:
            self._send(status or 403, b"")
        elif name:
            if self.command == "GET":
                self.server.downloads.append(name)
            self._send(200, files[name])
        else:
            listing = {"id": path, "sha": COMMIT, "siblings": [{"rfilename": n} for n in files]}
            self._send(200, json.dumps(listing).encode())

    do_HEAD = do_GET

    def _send(self, status: int, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[: len(body) // 2])
            if not self.path.endswith(".safetensors") or self._outlasts_stall():
                self.wfile.write(body[len(body) // 2 :])

    def _outlasts_stall(self) -> bool:
        self.server.stalled += 1
        while self.server.stalls and not select.select([self.connection], [], [], 0.01)[0]:
            pass
        self.server.stalled -= 1
        return not self.server.stalls

    def log_message(self, format: str, *args: Any) -> None:
        pass
