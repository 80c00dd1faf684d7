"""Turns ChatGPT's marks into Markdown: U+E200, a kind, fields that each follow U+E202, U+E201."""

import json
import re
from collections.abc import Iterator
from typing import Any

from chat.transfer.products.outline import CITATION, PICTURE, Text, dropped, joined, left_out

_MARK = re.compile("(\ue200[^\ue200\ue201]*+\ue201|【[\\d:]+†[^【】]*】)")
# It names a search result that only ChatGPT's own page holds.
_REFERENCE = re.compile(r"turn\d+[a-z_]+\d+")
# What is left of a mark that was cut short, and the characters around highlighted words.
_STRAY = re.compile(
    f"\ue200[a-z_]++(?=\ue202|$)|\ue202{_REFERENCE.pattern}|[\ue200\ue201\ue203\ue204\ue206]"
)
_ADDRESS = re.compile(r"(https?://|mailto:|tel:|sandbox:)[^\n]+")


def without_marks(text: str, references: Any = ()) -> Text:
    """`references` are the message's `content_references`, which hold the addresses of links."""
    by_mark = {each.get("matched_text"): each for each in references or ()}
    parts = (
        _mark(part, by_mark.get(part, {})) if place % 2 else Text(part)
        for place, part in enumerate(_MARK.split(text))
    )
    whole = joined(parts, "")
    plain = _STRAY.sub("", whole.text).replace("\ue202", " ")
    return Text(plain, whole.left_out, whole.unknown_marks)


def _mark(mark: str, reference: Any) -> Text:
    kind, *fields = mark[1:-1].split("\ue202")
    if mark.startswith("【") or kind.endswith("cite"):
        return dropped(CITATION)
    if not re.fullmatch(r"\w*", kind, re.ASCII):
        kind, fields = "", [kind, *fields]
    fields = [field for field in fields if field and not _REFERENCE.fullmatch(field)]
    match kind, _json(fields[0]) if fields else None:
        case "entity" | "product" | "product_entity", [_, str(name), *_]:
            return Text(name)
        case "product" | "product_entity", {"product_name": str(name)} | {"title": str(name)}:
            return Text(name)
        case "products", {"selections": list(chosen)} if names := list(_product_names(chosen)):
            return Text("\n".join(f"- {name}" for name in names))
        case "url" | "link_title" | "video", _ if link := _link_from(fields, reference):
            return Text(link)
        case "navlist", _ if lines := [*fields, *_listed_links(reference)]:
            return Text("\n".join(lines))
        case "image_group", {"query": list(queries)} if queries:
            return left_out(f"pictures of {'; '.join(map(str, queries))}", PICTURE)
        case "image_group" | "i", _:
            return left_out("pictures", PICTURE)
        case "genui", {"citation": _}:
            return dropped(CITATION)
        case "genui", dict(widgets) if formulas := list(_formulas(widgets)):
            return Text("\n".join(formulas))
    words = " ".join(fields) or reference.get("alt")
    kept = Text(words) if words else left_out(kind or "a mark", kind or "mark")
    return Text(kept.text, kept.left_out, (kind or "unnamed",))


def _json(field: str) -> Any:
    try:
        return json.loads(field)
    except (ValueError, RecursionError):
        return None


def _product_names(selections: list[Any]) -> Iterator[str]:
    for selection in selections:
        match selection:
            case [_, str(name), *_]:
                yield name


def _formulas(widgets: dict[str, Any]) -> Iterator[str]:
    for name, widget in widgets.items():
        match widget:
            case {"content": str(latex)} if name.startswith("math"):
                yield f"\\[{latex}\\]" if "block" in name else f"\\({latex}\\)"


def _link_from(fields: list[str], reference: Any) -> str:
    described = reference.get("item") or next(iter(reference.get("items") or ()), reference)
    address = next(filter(_ADDRESS.fullmatch, reversed(fields)), None)
    address = address or described.get("url") or next(iter(reference.get("safe_urls") or ()), "")
    words = " ".join(field for field in fields if field != address)
    return _link(words or described.get("title"), address)


def _listed_links(reference: Any) -> Iterator[str]:
    return (f"- {_link(i.get('title'), i.get('url'))}" for i in reference.get("items") or ())


def _link(words: str | None, address: str | None) -> str:
    if not (words and address):
        return words or address or ""
    label = re.sub(r"[\[\]\\]", r"\\\g<0>", words)
    return f"[{label}](<{address}>)" if re.search(r"[ ()]", address) else f"[{label}]({address})"
