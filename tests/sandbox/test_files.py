"""What goes into the working folder, and what comes back."""

import io
import json
import subprocess

import pytest
from PIL import Image

from chat.agent.files import File
from chat.tools.sandbox.folder import arrange
from chat.tools.sandbox.limits import Limits, Stopped
from chat.tools.sandbox.process import read_answer
from tests.sandbox.conftest import files_of

BYTES = bytes(range(256)) * 1000


async def test_new_and_changed_files_come_back_byte_for_byte_even_after_a_traceback(python):
    code = """
import os, shutil
print("你好")
shutil.copy2("原件.bin", "副本.bin")
open("same.txt", "w").write("same")
open("changed.txt", "w").write("new")
open("empty", "w")
unclosed = open("unclosed.txt", "w")
unclosed.write("kept")
1 / 0
"""
    result = await python(
        code, [("原件.bin", BYTES), ("same.txt", b"same"), ("changed.txt", b"old")]
    )
    assert files_of(result) == {
        "changed.txt": b"new",
        "empty": b"",
        "unclosed.txt": b"kept",
        "副本.bin": BYTES,
    }
    assert result.is_error
    assert result.content.startswith("你好\nTraceback")
    assert "line 10, in <module>\n    1 / 0" in result.content


async def test_a_file_in_a_subfolder_does_not_replace_its_namesake(python):
    code = "import os; os.mkdir('out'); open('out/a.csv', 'w').write('new')"
    result = await python(code, [("a.csv", b"old")])
    assert files_of(result) == {"out_a.csv": b"new"}
    assert "Subfolders do not last" in result.content


async def test_a_name_that_is_not_text_still_comes_back(python):
    result = await python(r"open(b'a\xff\n.txt', 'w').write('x')")
    ((name, data),) = files_of(result).items()
    assert (name.isprintable(), name.endswith(".txt"), data) == (True, True, b"x")


async def test_a_file_cannot_hide_a_module_but_can_be_one(python):
    files = [("csv.py", b"1 / 0"), ("mine.py", b"answer = 42")]
    assert (await python("import csv, mine; print(mine.answer)", files)).content == "42"


async def test_only_plain_files_come_back(python, tmp_path):
    (secret := tmp_path / "secret.txt").write_text("hidden")
    code = f"""
import os
os.symlink({str(secret)!r}, "outside")
os.symlink("given.txt", "inside")
os.symlink("/tmp", "folder")
open("/tmp/scratch.txt", "w").write("x")
os.mkfifo("pipe")
"""
    result = await python(code, [("given.txt", b"x")])
    assert result.files == ()
    assert 'Not kept: "folder", "inside", "outside", "pipe", since only plain' in result.content


async def test_files_past_the_limits_are_named_and_the_rest_come_back(python):
    code = "open('a-sparse', 'w').truncate(2**40)\nfor n in 'bcd': open(n, 'w').write(n)"
    result = await python(code, count=2)
    assert files_of(result) == {"b": b"b", "c": b"c"}
    assert 'Not kept: "a-sparse", since a file may have 20 MB' in result.content
    assert 'Not kept: "d", since at most 2 files' in result.content


async def test_a_wrong_name_is_answered_with_the_right_ones(python):
    result = await python("open('sales.csv')", [("销售.csv", b"")])
    assert 'The files in the working folder: "销售.csv".' in result.content


async def test_every_file_gets_a_place_whatever_its_name(python):
    names = ["../up.txt", "/abs", "..", "表" * 100 + ".csv", "twice.csv", "twice.csv"]
    code = """
import json, pathlib
print(json.dumps({str(p): p.read_text() for p in pathlib.Path().rglob("*") if p.is_file()}))
"""
    result = await python(code, [(name, str(n).encode()) for n, name in enumerate(names)])
    listing, note = result.content.splitlines()
    paths = ["up.txt", "abs", "file", "表" * 83 + ".csv", "twice-2.csv"]
    assert json.loads(listing) == {path: str(n) for n, path in enumerate([*paths, "twice.csv"])}
    assert '"../up.txt" as "up.txt"' in note


def test_the_oldest_files_give_way_when_there_are_too_many():
    placed, (note,) = arrange([File(name, b"12") for name in "abc"], Limits(given_bytes=5))
    assert set(placed) == {"b", "c"}
    assert note.endswith(': "a".')


@pytest.mark.parametrize(
    "answer",
    [
        b"",
        b"[" * 100_000 + b"\n",
        b'{"status": 0, "files": {"a": 5}, "left_out": {}}\n123',
        b'{"status": 0, "files": {"a": -1, "b": 2}, "left_out": {}}\n1',
        b'{"status": 0, "files": {"a": 0, "b": 0, "c": 0}, "left_out": {}}\n',
        b'{"status": 0, "files": {}, "left_out": {"a": "other"}}\n',
    ],
    ids=range(6),
)
def test_a_damaged_answer_gives_no_files(answer):
    with pytest.raises(Stopped, match="before it had handed over"):
        read_answer(bytearray(answer), "", Limits(count=2))


async def test_charts_are_shown_once_each_and_tables_are_read_and_written(python):
    fonts = subprocess.getoutput("fc-list :lang=zh-cn")  # noqa: ASYNC221
    code = """
import matplotlib.pyplot as plt, pandas as pd
table = pd.read_csv("销售.csv")
table.to_excel("/tmp/a.xlsx", index=False)
pd.read_excel("/tmp/a.xlsx").to_parquet("/tmp/a.parquet")
print(pd.read_parquet("/tmp/a.parquet")["金额"].sum())
plt.style.use("seaborn-v0_8")
table.plot.bar(x="城市", title="销售额")
plt.show()
plt.title("销售额", fontname="SimHei")
plt.savefig("saved.png")
plt.show()
"""
    given = [("销售.csv", "城市,金额\n杭州,-1\n北京,4".encode()), ("figure-1.png", b"older")]
    result = await python(code, given)
    assert list(files_of(result)) == ["figure-2.png", "saved.png"]
    assert Image.open(io.BytesIO(files_of(result)["figure-2.png"])).format == "PNG"
    assert result.content.startswith("3\n")
    if ":style=" in fonts:  # matplotlib warns of each font and each character that it lacks
        assert "font" not in result.content
