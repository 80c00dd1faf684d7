"""Why a file cannot be imported."""

from chat.agent.notices import Notice

STOOD_STILL = Notice("import_stood_still")


class BadFile(Exception):
    """A file cannot be imported. The message is one line that says where, and why."""
