"""Issues a token for the HTTP API."""

from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from chat.models import ApiToken
from chat.models.users import command_user


class Command(BaseCommand):
    help = "Print a new API token. It cannot be shown again, and is revoked in the admin."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("user", nargs="?", help="default: the owner")

    def handle(self, *, user: str | None, **options: Any) -> None:
        self.stdout.write(ApiToken.objects.issue(command_user(user)))
