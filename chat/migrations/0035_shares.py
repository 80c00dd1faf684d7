import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import chat.models.fields
import chat.models.share


class Migration(migrations.Migration):
    dependencies = [
        ("chat", "0034_folders_and_archive"),
    ]

    operations = [
        migrations.CreateModel(
            name="Share",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "token",
                    models.CharField(
                        default=chat.models.share.new_token,
                        editable=False,
                        max_length=32,
                        unique=True,
                    ),
                ),
                ("title", models.CharField(blank=True, max_length=200)),
                (
                    "messages",
                    chat.models.fields.ExactJSONField(
                        default=list, help_text="All that it shows. They never change."
                    ),
                ),
                (
                    "digest",
                    models.CharField(help_text="Of what it shows, and to whom.", max_length=64),
                ),
                (
                    "has_steps",
                    models.BooleanField(
                        default=False, verbose_name="With reasoning and tool calls"
                    ),
                ),
                (
                    "is_public",
                    models.BooleanField(default=False, verbose_name="Anyone with the link"),
                ),
                (
                    "created_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, verbose_name="created at"
                    ),
                ),
                (
                    "conversation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="shares",
                        to="chat.conversation",
                        verbose_name="conversation",
                    ),
                ),
            ],
            options={
                "verbose_name": "shared link",
                "verbose_name_plural": "shared links",
                "ordering": ["-pk"],
                "default_permissions": ("view", "delete"),
                "constraints": [
                    models.UniqueConstraint(
                        fields=("conversation", "digest"), name="chat_shared_once"
                    )
                ],
            },
        ),
    ]
