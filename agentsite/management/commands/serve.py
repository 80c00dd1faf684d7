from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser

from chat.api import auth
from chat.net import is_loopback


class Command(BaseCommand):
    help = "Start the server and print a sign-in link."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
        parser.add_argument("--port", type=int, default=8000, help="default: %(default)s")
        parser.add_argument(
            "--open-api",
            action="store_true",
            help="let programs on this computer call the API as the owner, with no token",
        )
        parser.add_argument("--no-link", action="store_true", help="print no sign-in link")

    def handle(
        self, *, host: str, port: int, open_api: bool, no_link: bool, **options: Any
    ) -> None:
        from agentsite.server.serve import serve  # importing daphne installs Twisted's reactor

        if not host.strip("[]"):
            raise CommandError("--host is empty. Give an address, such as 127.0.0.1.")
        if open_api and (not is_loopback(host) or settings.AGENT_ORIGIN):
            raise CommandError(
                "--open-api would let others act as the owner. It needs a loopback --host and "
                "no AGENT_PUBLIC_URL; otherwise use `agentsite token`."
            )
        auth.is_open = open_api
        serve(host.strip("[]"), port, self.stdout.write, link=not no_link)
