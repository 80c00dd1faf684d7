"""Plays a conversation back through the real reader and the real loop, and verifies it.

`load` reads the database and `play` does no I/O at all: the recordings stand in for the provider,
and the stored results for the tools.
"""

from chat.evaluation.replay.player import play
from chat.evaluation.replay.script import Script, load
from chat.evaluation.replay.stored import Unplayable

__all__ = ["Script", "Unplayable", "load", "play"]
