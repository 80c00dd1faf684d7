"""What becomes of the files in a tool's return value."""

import itertools

import pytest

from agentsite import File, ToolContext, tool
from chat.agent.messages import ToolUse
from chat.files.file import MB
from chat.tools.tool import ToolError
from chat.tools.toolbox import Conditions, Tools
from tests.attachments.samples import picture

A = File("a.csv", b"1,2")
LINE = '[File: "a.csv" (3 bytes)]'


async def result_of(function, seconds=None):
    function.__name__, function.__doc__ = "f", "Return something."
    return await Tools([tool(function)], Conditions(seconds=seconds)).run(ToolUse("1", "f", "{}"))


def names(result):
    return [file.label.name for file in result.files]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (A, LINE),
        ([A], LINE),
        (("One.", A, "二", {"n": 1}), f'One.\n二\n{{"n": 1}}\n{LINE}'),
        ({"table": A, "rows": 1}, f'{{"table": "a.csv", "rows": 1}}\n{LINE}'),
        (["One.", {"tables": [A]}], f'["One.", {{"tables": ["a.csv"]}}]\n{LINE}'),
    ],
)
async def test_a_file_comes_back_wherever_it_stands(value, text):
    async def later():
        return value

    for function in (lambda: value, later):
        result = await result_of(function)
        assert (result.content, result.is_error) == (text, False)
        assert [file.data for file in result.files] == [A.data]


@pytest.mark.parametrize(("items", "text"), [(["x", A], f"x\n{LINE}"), (["x", 1], '["x", 1]')])
async def test_generators_are_lists(items, text):
    async def stream():
        for item in items:
            yield item

    for function in (lambda: items, lambda: (each for each in items), stream):
        assert (await result_of(function)).content == text


async def test_an_error_may_bring_files():
    def fail():
        raise ToolError("Half done.", A)

    result = await result_of(fail)
    assert (result.content, result.is_error) == (f"Half done.\n{LINE}", True)
    assert names(result) == ["a.csv"]


async def test_names_lose_their_paths_and_stay_apart():
    given = ["../up/a.csv", "C:\\in\\a.csv", "a-2.csv", "..", "", "a\nb\0\ud800", "C:a"]
    result = await result_of(lambda: [File(name, b"") for name in given])
    assert names(result) == ["a.csv", "a-2.csv", "a-2-2.csv", "file", "file-2", "a b", "C_a"]
    for name in ("长" * 300, "a." + "b" * 300, "a." + "b" * 198):
        result = await thrice(name)
        assert len(set(names(result))) == 3
        assert max(map(len, names(result))) <= 200


async def thrice(name):
    return await result_of(lambda: [File(name, b"")] * 3)


async def test_what_is_over_a_limit_is_named_and_the_rest_stands():
    result = await result_of(lambda: ["Done.", *(File(f"{n}.txt", b"x") for n in range(32))])
    assert (len(result.files), result.is_error) == (20, False)
    assert '"29.txt" (1 bytes), 2 more. A call may return 20 files' in result.content
    result = await result_of(lambda: [A, File("big", bytes(50 * MB - 2)), File("b", b"x")])
    assert names(result) == ["a.csv", "b"]
    assert '[Not kept: "big" (52,428,798 bytes).' in result.content


async def test_endless_files_end(monkeypatch):
    monkeypatch.setattr("chat.tools.results.MAX_RESULT_BYTES", 10_000)
    result = await result_of(lambda: itertools.repeat(A))
    assert (result.is_error, result.files) == (True, ())


async def test_a_picture_is_kept_as_it_came_and_shown_as_a_copy():
    bitmap, damaged = picture("BMP"), picture()[:60]
    result = await result_of(lambda: [File("bad.png", damaged), File("a.bmp", bitmap)])
    assert [file.data for file in result.files] == [damaged, bitmap]
    assert [each.label.media_type for each in result.pictures] == ["image/png"]
    assert result.files[0].label.shown == ()
    assert "[It cannot be shown as a picture." in result.content.splitlines()[1]


def test_wrong_types_are_named():
    with pytest.raises(TypeError, match=r"must be bytes, not str. Use text.encode\(\)"):
        File("a", "text")
    with pytest.raises(TypeError, match="name must be a str, not bytes"):
        File(b"data", "a")
    assert type(File("a", bytearray(b"x")).data) is bytes
    assert ToolContext("user", "id").files == ()

    def read(files: list[File]):
        """Read files."""

    with pytest.raises(TypeError, match=r"context\.files"):
        tool(read)
