"""Reads a response's body, within a limit, and turns it into readable text."""

import re
import warnings
import zlib
from dataclasses import dataclass

import httpx

from chat.files.kinds import is_document
from chat.tools.tool import ToolError

MAX_BYTES = 5_000_000
MAX_DOCUMENT_BYTES = 20_000_000
HTML = ("text/html", "application/xhtml+xml")
TEXT = re.compile(r"text/.+|application/(.+\+)?(json|x-ndjson|xml|javascript|(x-)?yaml|toml)|")


@dataclass(frozen=True, slots=True)
class Page:
    url: str
    content_type: str
    body: bytes

    @property
    def is_file(self) -> bool:
        """Servers also call a PDF text, and text a stream of bytes."""
        return is_document(self.body) or not TEXT.fullmatch(_media_type(self.content_type))

    def text(self) -> str:
        """Slow for a large page, so call it in a thread."""
        from w3lib.encoding import html_to_unicode

        _, text = html_to_unicode(self.content_type, self.body)
        if "\0" in text:
            raise _not_text("binary data")
        return self._extract(text) if _media_type(self.content_type) in HTML else text

    def _extract(self, html: str) -> str:
        # Its downloader, which we do not use, warns on import that PySocks is missing.
        warnings.filterwarnings("ignore", "SOCKS support in urllib3")
        import trafilatura

        if (tree := trafilatura.load_html(html)) is None:
            return html  # Not HTML after all: servers give that type to JSON and text too.
        title = " ".join((tree.findtext(".//title") or "").split())
        text = trafilatura.extract(
            tree, self.url, fast=True, output_format="markdown", include_links=True
        )
        if not text:
            raise ToolError("The page has no readable text. It may need JavaScript or a login.")
        return f"Title: {title}\n\n{text}" if title else text


async def read_page(url: httpx.URL, response: httpx.Response) -> Page:
    content_type = response.headers.get("Content-Type", "")
    if (kind := _media_type(content_type)).startswith(("image/", "audio/", "video/", "font/")):
        raise _not_text(kind[:100])
    limit = MAX_BYTES if TEXT.fullmatch(kind) else MAX_DOCUMENT_BYTES
    # httpx would unpack without a limit, and a few kilobytes can hold gigabytes.
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += chunk
        _check_size(len(body), limit)
    encoding = response.headers.get("Content-Encoding", "").lower()
    is_packed = encoding in ("gzip", "x-gzip", "deflate", "br", "zstd")
    return Page(str(url), content_type, _unpack(body, limit) if is_packed else bytes(body))


def _unpack(body: bytearray, limit: int) -> bytes:
    unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)  # With a gzip or a zlib header.
    try:
        unpacked = unpacker.decompress(body, limit + 1)
    except zlib.error as error:
        raise ToolError("The page is damaged, or compressed by other means than gzip.") from error
    _check_size(len(unpacked), limit)
    if not unpacker.eof:
        raise ToolError("The page was cut off on its way. Try again.")
    return unpacked


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise ToolError(f"The page is larger than {limit // 10**6} MB. Look for a smaller one.")


def _media_type(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def _not_text(kind: str) -> ToolError:
    return ToolError(f"The address holds {kind}. Only pages, text and documents can be read.")
