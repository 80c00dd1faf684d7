"""Flattens a LibreChat file, whose replies nest as deep as the conversation is long."""

import json
import re
import zlib
from io import BytesIO
from zipfile import BadZipFile

from chat.agent.notices import Notice
from chat.transfer.errors import BadFile
from chat.transfer.products import librechat
from chat.transfer.streaming.source import MAX_VALUE_BYTES, Source

_START = re.compile(rb'[^\[{]*\{.*"conversationId"\s*:', re.DOTALL)


def flattened(source: Source) -> Source:
    """So that the limit on nesting does not limit its length. Any other file stays as it is."""
    try:
        with source.open() as file:
            file.seek(0)
            start = file.read(1024)
            if source.size > MAX_VALUE_BYTES or not _START.match(start.replace(b"\0", b"")):
                return source
            document = json.loads(start + file.read())
        if not librechat.recognises(document):
            return source
        flat = document | {"messages": list(librechat.messages(document)), "messagesTree": []}
        data = json.dumps(flat, ensure_ascii=False).encode(errors="backslashreplace")
    except RecursionError:
        raise BadFile(Notice("import_replies_too_deep")) from None
    except (AttributeError, TypeError, ValueError):
        return source  # reading it will name the fault
    except (OSError, BadZipFile, EOFError, NotImplementedError, zlib.error):
        return source
    return Source(source.name, len(data), lambda: BytesIO(data))
