"""Reads the files of a new question, for the page, the terminal and Python alike."""

from collections.abc import Sequence

from django.utils.translation import gettext as _

from chat.agent.files import ReadFile
from chat.conf import limits
from chat.files.file import LARGE, Unusable
from chat.files.read import Upload, read_all
from chat.models import Conversation
from chat.runs.opening import foresee
from chat.runs.refusals import Refused
from chat.runs.start import Switches
from chat.runtime import runtime


async def read_uploads(
    uploads: Sequence[Upload], conversation: Conversation, switches: Switches
) -> tuple[ReadFile, ...]:
    """For a run with these `switches`, whose model and tools decide what can be attached."""
    if not uploads:
        return ()
    provider, runs_code = await runtime.read(foresee, conversation, switches)
    try:
        read = await read_all(uploads, limits.attachment_bytes(), runtime.parse, LARGE, runs_code)
    except Unusable as error:
        raise Refused(str(error)) from None
    pictures = [file.label for file, reading in read if reading.needs_pictures]
    if pictures and not provider.traits.pictures:
        why = _("“%(name)s” is a picture, and %(model)s reads only text. Choose another model.")
        if not pictures[0].is_picture:
            why = _("“%(name)s” is scanned, and %(model)s reads only text. Choose another model.")
        raise Refused(why % {"name": pictures[0].name, "model": provider.model_name})
    return tuple(file for file, reading in read)
