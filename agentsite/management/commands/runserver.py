import os
from typing import Any

from django.core.management import CommandError
from django.core.management.commands import runserver
from django.utils import autoreload


class Command(runserver.Command):
    help = "Start the server as `serve` does, and restart it when the code changes."
    addr: str
    port: str

    def inner_run(self, *args: Any, **options: Any) -> None:
        from agentsite.server.serve import serve  # importing daphne installs Twisted's reactor

        autoreload.raise_last_exception()
        try:
            if not options["skip_checks"]:
                self.check()
            serve(self.addr, int(self.port), self.stdout.write, link=True)
        except CommandError as error:
            self.stderr.write(str(error))
            os._exit(1)  # sys.exit would end only the reloader's thread
