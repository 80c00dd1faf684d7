from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from agentsite.models import SignInLink
from agentsite.server.address import site_origin
from chat.models.users import command_user


class Command(BaseCommand):
    help = "Print a sign-in link that works once, within 15 minutes."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("user", nargs="?", help="default: the owner")

    def handle(self, *, user: str | None, **options: Any) -> None:
        self.stdout.write(SignInLink.objects.issue(command_user(user), site_origin()))
