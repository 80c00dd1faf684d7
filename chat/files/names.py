"""The name under which a tool knows a file."""

from chat.files.file import plain_name


def name_without_path(name: str) -> str:
    """One that can be joined to a folder, and stays inside it."""
    name = plain_name(name.replace("\\", "/").rpartition("/")[2])
    name = name.replace(":", "_") if name[1:2] == ":" else name  # a drive, on Windows
    return name if name.strip(". ") else "file"
