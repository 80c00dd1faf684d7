"""Turns a model's Markdown into safe HTML, whole or as it streams."""

from chat.render.markdown import render_markdown
from chat.render.stream import MarkdownStream, Patch

__all__ = ["MarkdownStream", "Patch", "render_markdown"]
