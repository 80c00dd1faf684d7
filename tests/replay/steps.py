"""What the replay tests do to a conversation. Each may be awaited in an async test."""

import io
from dataclasses import dataclass

from django.core.management import CommandError, call_command

from chat.transfer.export import write_export
from tests.support.runs import in_database


@dataclass
class Printed:
    out: str
    errors: str
    refusal: str  # empty if the command would exit with 0


async def run_replay(target, *flags):
    def run():
        out, errors, refusal = io.StringIO(), io.StringIO(), ""
        try:
            call_command("replay", getattr(target, "pk", target), *flags, stdout=out, stderr=errors)
        except CommandError as error:
            refusal = str(error)
        return Printed(out.getvalue(), errors.getvalue(), refusal)

    return await in_database(run)


async def export(path, *conversations):
    with path.open("wb") as file:
        await in_database(write_export, conversations, file)
    return path
