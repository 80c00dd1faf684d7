"""Turns an address, in Chinese or English, into the place names that a gazetteer might know."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

CHINESE = re.compile(r"[\u3400-\u9fff]")
DIVISION = "特别行政区|自治区|自治州|新区|省|市|区|县|镇"
# At least two characters precede the suffix, so that 津市 and 沙县 stay whole.
CHINESE_PART = re.compile(rf".{{2,}}?(?:{DIVISION})|.+")
SUFFIX = re.compile(rf"(?<=..)(?:{DIVISION}| province| city| county)$")
MAX_PARTS = 4


@dataclass(frozen=True, slots=True)
class ParsedAddress:
    """One way to understand an address: a place name, and the regions that it lies in.

    A reading `is_wider` when it leaves out the address's most specific part.
    """

    name: str
    regions: tuple[str, ...] = ()
    is_wider: bool = False


def readings(address: str) -> Iterator[ParsedAddress]:
    """Yield the readings of an address, the most literal first."""
    parts = _parts(address)
    for index, part in enumerate(parts):
        regions = tuple(parts[index + 1 :])
        splits = _splits(part)
        yield ParsedAddress(part, regions, is_wider=index > 0)
        for name, region in splits:
            yield ParsedAddress(name, (region, *regions), is_wider=index > 0)
        for _, region in splits:
            yield ParsedAddress(region, regions, is_wider=True)


def spellings(name: str) -> list[str]:
    """A place has one Chinese name in the index: 杭州 has no 市 there, but 北京市 has."""
    if not is_chinese(name) or name.endswith("省"):  # 吉林省 is not the city of 吉林
        return [name]
    return list(dict.fromkeys([name, stem(name), f"{stem(name)}市"]))


def stem(name: str) -> str:
    """A name for comparing: without case, accents or a word such as 市 at its end."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    return SUFFIX.sub("", "".join(each for each in letters if not unicodedata.combining(each)))


def is_chinese(text: str) -> bool:
    return CHINESE.search(text) is not None


def _parts(address: str) -> list[str]:
    """Split an address, the most specific part first. Chinese is written the other way round."""
    parts: list[str] = []
    for piece in unicodedata.normalize("NFKC", address).split(","):
        if is_chinese(piece):
            parts += reversed(CHINESE_PART.findall("".join(piece.split())))
        else:
            parts.append(" ".join(piece.split()))
    if len(parts) > 1:  # A postcode is found when it stands alone; beside names, numbers only hurt.
        parts = [re.sub(r"\d+", "", part).strip() for part in parts]
    return [part for part in parts if len(part) > 1][-MAX_PARTS:]


def _splits(part: str) -> list[tuple[str, str]]:
    """Guess (name, region) where nothing marks the boundary, as in 浙江杭州 or Paris Texas."""
    if is_chinese(part):
        return [(part[cut:], part[:cut]) for cut in (2, 3, 4) if len(stem(part)) - cut > 1]
    words = part.split()
    return [(" ".join(words[:-cut]), " ".join(words[-cut:])) for cut in (1, 2) if cut < len(words)]
