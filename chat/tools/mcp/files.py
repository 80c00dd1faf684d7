"""Makes a file of a result's binary content: an image, audio or an embedded resource."""

import mimetypes
import re
from base64 import b64decode
from hashlib import sha256
from pathlib import PurePosixPath
from urllib.parse import unquote

from chat.agent.files import File

_OFFICE = "application/vnd.openxmlformats-officedocument"
# Those that `mimetypes` knows on some systems only.
EXTENSIONS = {
    "image/jpg": ".jpg",
    "image/webp": ".webp",
    "audio/flac": ".flac",
    "audio/mp3": ".mp3",
    "audio/mp4": ".m4a",
    "audio/mpeg": ".mp3",
    "audio/ogg": ".ogg",
    "audio/wav": ".wav",
    "audio/webm": ".weba",
    "text/markdown": ".md",
    f"{_OFFICE}.presentationml.presentation": ".pptx",
    f"{_OFFICE}.spreadsheetml.sheet": ".xlsx",
    f"{_OFFICE}.wordprocessingml.document": ".docx",
}
_DATA_URL = re.compile(r"\Adata:[^,]{0,200};base64,")


def decode_file(encoded: str, media_type: str, uri: str, tool: str) -> File:
    """Raises `ValueError` for what is not base64.

    A later file replaces one of its name. So one with no name of its own is named for its bytes.
    """
    data = _decode(encoded)
    own = PurePosixPath(_last_part(uri))
    stem = own.stem or re.sub(r"[^\w-]+", "_", tool) + f"-{sha256(data).hexdigest()[:6]}"
    return File(stem + (own.suffix or _extension(media_type)), data)


def _decode(encoded: str) -> bytes:
    """Servers also wrap the lines, drop the padding, use the URL alphabet or send a data URL."""
    plain = "".join(_DATA_URL.sub("", encoded).split()).rstrip("=")
    return b64decode(plain + "=" * (-len(plain) % 4), altchars=b"-_", validate=True)


def _last_part(uri: str) -> str:
    if uri.startswith("data:"):
        return ""
    path = unquote(uri.partition("#")[0].partition("?")[0]).replace("\\", "/")
    return path.rstrip("/").rpartition("/")[2].rpartition(":")[2].strip(". ")


def _extension(media_type: str) -> str:
    kind = media_type.partition(";")[0].strip().lower()
    return EXTENSIONS.get(kind) or mimetypes.guess_extension(kind) or ".bin"
