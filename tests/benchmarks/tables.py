"""What a large table costs a model that can run code: tokens in each request, and seconds to read.

Run it with `python -m tests.benchmarks.tables`. It exits 1 if a table adds 2,000 tokens.
"""

import asyncio
import random
import sys
import time
from itertools import starmap

from django.core.files.uploadedfile import SimpleUploadedFile
from openpyxl import Workbook

from chat.agent.tokens import count_tokens, number_tokens
from chat.files.file import LARGE, MB, question_with
from chat.files.read import read_all
from tests.attachments.samples import archive, parts_of, saved

TARGET = 2_000
HEADER = ["订单号", "客户", "城市", "数量", "单价", "折扣", "运费", "金额"]


def orders(count):
    draw = random.Random(0)
    rows = (
        [f"A{n}", f"客户{draw.randrange(9999)}", draw.choice(["杭州", "北京", "深圳"])]
        + [draw.randrange(100_000) / 100 for _ in range(5)]
        for n in range(count)
    )
    return [HEADER, *rows]


def csv(count):
    return "\n".join(",".join(map(str, row)) for row in orders(count)).encode("gb18030")


def xlsx(count):
    """The sheet is written as text, since openpyxl would take a minute."""

    def cell(place, value):
        if isinstance(value, str):
            return f'<c r="{place}" t="inlineStr"><is><t>{value}</t></is></c>'
        return f'<c r="{place}"><v>{value}</v></c>'

    def row(number, values):
        cells = "".join(map(cell, (f"{letter}{number}" for letter in "ABCDEFGH"), values))
        return f'<row r="{number}">{cells}</row>'

    rows = "".join(starmap(row, enumerate(orders(count), 1)))
    namespace = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    sheet = f'<worksheet xmlns="{namespace}"><sheetData>{rows}</sheetData></worksheet>'
    return archive(parts_of(saved(Workbook())) | {"xl/worksheets/sheet1.xml": sheet})


def main():
    worst = 0
    for make, count in [(xlsx, 38_000), (xlsx, 380_000), (csv, 37_000), (csv, 370_000)]:
        upload = SimpleUploadedFile(f"订单.{make.__name__}", make(count))
        start = time.monotonic()
        [(file, _)] = asyncio.run(read_all([upload], 20 * MB, bounds=LARGE, runs_code=True))
        seconds, text = time.monotonic() - start, question_with("", [file]).content
        assert f"{count:,} rows" in text, text
        tokens = count_tokens(text) + number_tokens(text)
        print(f"{make.__name__} of {upload.size / MB:.1f} MB, {count:,} rows:", end=" ")
        print(f"{tokens} tokens ({len(text.encode())} bytes), in {seconds:.1f} s")
        worst = max(worst, tokens)
    return worst >= TARGET


if __name__ == "__main__":
    sys.exit(main())
