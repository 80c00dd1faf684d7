"""A server's images, audio and embedded resources become returned files."""

from base64 import b64encode, encodebytes, urlsafe_b64encode
from hashlib import sha256
from io import BytesIO

import pytest
from PIL import Image

from agentsite import File
from chat.tools.mcp.results import read_result
from tests.mcp.support import call, ready

DATA = b"\xfb\xff\xfe" * 30 + b"\0"
ENCODED = b64encode(DATA).decode()
MARK = sha256(DATA).hexdigest()[:6]
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def resource(uri, kind="text/csv", **content):
    fields = {"uri": uri, "mimeType": kind} | (content or {"blob": ENCODED})
    return {"type": "resource", "resource": fields}


def audio(data=ENCODED):
    return {"type": "audio", "mimeType": "audio/wav", "data": data}


async def test_what_a_real_server_returns(configure, awkward):
    Image.new("RGB", (8, 8), "red").save(png := BytesIO(), "PNG")
    image = {"type": "image", "mimeType": "image/png", "data": b64encode(png.getvalue()).decode()}
    configure({"odd": awkward})
    await ready()

    blocks = [
        {"type": "text", "text": "Here."},
        image,
        audio(),
        resource("file:///tmp/%E9%94%80%E5%94%AE.csv"),
        resource("file:///old/销售.csv", blob="AA=="),
        resource("file:///tmp/notes.txt", text="Still text."),
        audio("not base64!"),
    ]
    result = await call("odd__image", content=blocks)
    assert not result.is_error
    assert [(file.label.name, file.data) for file in result.files] == [
        (f"image-{sha256(png.getvalue()).hexdigest()[:6]}.png", png.getvalue()),
        (f"image-{MARK}.wav", DATA),
        ("销售.csv", DATA),
        ("销售-2.csv", b"\0"),
    ]
    assert result.files[0].label.shown
    assert result.content.startswith(
        "Here.\nStill text.\n"
        "[The tool returned audio/wav that is not valid base64, so it was not kept.]\n"
    )

    failed = await call("odd__image", content=blocks[:2], isError=True)
    assert (failed.is_error, [file.data for file in failed.files]) == (True, [png.getvalue()])


@pytest.mark.parametrize(
    ("uri", "kind", "name"),
    [
        ("https://example.com/a/report.pdf?key=secret#p2", "application/pdf", "report.pdf"),
        ("reports://2024/q3/", XLSX, "q3.xlsx"),
        ("urn:song:1", "Audio/MPEG; rate=8000", "1.mp3"),
        ("file:///C:%5Cout%5C..%5Cdata.tar.gz", "application/gzip", "data.tar.gz"),
        ("file:///..", "no/such-type", f"get_it-{MARK}.bin"),
        (f"data:text/csv;base64,{ENCODED}", "text/csv", f"get_it-{MARK}.csv"),
    ],
)
def test_names(uri, kind, name):
    assert read_result({"content": [resource(uri, kind)]}, "get/it") == [File(name, DATA)]


@pytest.mark.parametrize(
    "encoded",
    [
        encodebytes(DATA).decode(),
        urlsafe_b64encode(DATA).decode().rstrip("="),
        f"data:audio/wav;base64,{ENCODED}",
    ],
)
def test_other_ways_to_write_base64(encoded):
    assert read_result({"content": [audio(encoded)]}, "say") == [File(f"say-{MARK}.wav", DATA)]


@pytest.mark.parametrize("encoded", ["A", "AA==AA==", "你好", "<html>"])
def test_what_is_not_base64(encoded):
    assert "not valid base64" in read_result({"content": [audio(encoded)]}, "say")


def test_structured_content_does_not_repeat_a_file_as_text():
    result = {"content": [audio()], "structuredContent": {"content": [audio()]}}
    assert read_result(result, "say") == [File(f"say-{MARK}.wav", DATA)]
