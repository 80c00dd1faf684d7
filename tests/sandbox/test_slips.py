"""Mistakes that models often make in their code."""

import io
import re

from PIL import Image

from tests.sandbox.conftest import files_of


async def test_a_chart_that_is_saved_after_it_is_shown_is_not_blank(python):
    code = """
import matplotlib.pyplot as plt
plt.bar(["a"], [1], color="#ff0000")
plt.show()
plt.savefig("red.png", dpi=50)
plt.show()
plt.bar(["a"], [1], color="#0000ff")
plt.show()
plt.savefig("/tmp/dropped.png")
"""

    def bars(data):
        colours = {each for _, each in Image.open(io.BytesIO(data)).convert("RGB").getcolors(2**24)}
        return colours & {(255, 0, 0), (0, 0, 255)}

    found = {name: bars(data) for name, data in files_of(await python(code)).items()}
    assert found == {"red.png": {(255, 0, 0)}, "figure-1.png": {(0, 0, 255)}}


async def test_a_wrong_encoding_is_answered_with_the_right_one(python):
    table = "城市,金额\n杭州,0\n北京,1\n杭州,2\n北京,3\n"
    given = [("国标.csv", table.encode("gbk")), ("utf.csv", table.encode()), ("a.db", b"\0\xff\0")]
    result = await python("open('国标.csv').read()", given)
    [encoding] = re.findall(
        r'\[Not in UTF-8: "国标.csv" \(try encoding="(.+?)"\)\.\]', result.content
    )
    assert table.encode("gbk").decode(encoding) == table
