import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("chat", "0029_rerun_kind"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Prefix",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "digest",
                    models.CharField(
                        help_text="Of the whole history, after its scope.", max_length=120
                    ),
                ),
                (
                    "reply_digest",
                    models.CharField(
                        blank=True,
                        db_index=True,
                        help_text="Of the user and this reply alone, if it came with reasoning.",
                        max_length=64,
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="apitoken",
            name="agents",
            field=models.ManyToManyField(
                blank=True, related_name="+", to="chat.agent", verbose_name="agents"
            ),
        ),
        migrations.AddField(
            model_name="apitoken",
            name="expires_at",
            field=models.DateTimeField(blank=True, null=True, verbose_name="expires at"),
        ),
        migrations.AddField(
            model_name="apitoken",
            name="is_limited",
            field=models.BooleanField(default=False, verbose_name="only for these agents"),
        ),
        migrations.AddField(
            model_name="apitoken",
            name="name",
            field=models.CharField(blank=True, max_length=60, verbose_name="name"),
        ),
        migrations.AddField(
            model_name="conversation",
            name="token",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="conversations",
                to="chat.apitoken",
            ),
        ),
        migrations.AddField(
            model_name="conversation",
            name="token_name",
            field=models.CharField(
                blank=True,
                help_text="Of the token that began it, which may be gone.",
                max_length=60,
            ),
        ),
        migrations.AddField(
            model_name="message",
            name="sent_as",
            field=models.TextField(
                blank=True,
                help_text="The role that a caller of /v1/ gave it, if that is none of ours.",
            ),
        ),
        migrations.AddField(
            model_name="modelcall",
            name="request_digest",
            field=models.CharField(
                blank=True,
                help_text="Of the caller's request, if it came through /v1/.",
                max_length=64,
            ),
        ),
        migrations.AddField(
            model_name="recording",
            name="caller_spans",
            field=models.JSONField(
                blank=True,
                default=list,
                help_text="The same for the body that a caller of /v1/ sent.",
            ),
        ),
        migrations.AlterField(
            model_name="conversation",
            name="kind",
            field=models.CharField(
                choices=[
                    ("chat", "Chat"),
                    ("rerun", "Rerun"),
                    ("evaluation", "Evaluation"),
                    ("relay", "/v1/"),
                ],
                default="chat",
                max_length=20,
            ),
        ),
        migrations.AlterField(
            model_name="toolcall",
            name="state",
            field=models.CharField(
                choices=[
                    ("pending", "Pending"),
                    ("waiting", "Needs approval"),
                    ("running", "Running"),
                    ("done", "Done"),
                    ("error", "Error"),
                    ("not_run", "Not run"),
                    ("stopped", "Stopped"),
                    ("unknown", "Outcome unknown"),
                    ("denied", "Denied"),
                    ("relayed", "Left to the caller"),
                ],
                default="pending",
                max_length=20,
            ),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(fields=["owner", "kind", "-updated_at"], name="chat_by_kind"),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(
                condition=models.Q(("kind", "relay")),
                fields=["owner", "token_name", "-updated_at"],
                name="chat_by_token",
            ),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(
                condition=models.Q(("is_pinned", True)), fields=["owner"], name="chat_pinned"
            ),
        ),
        migrations.AddIndex(
            model_name="modelcall",
            index=models.Index(
                condition=models.Q(("request_digest", ""), _negated=True),
                fields=["request_digest", "started_at"],
                name="chat_relayed_request",
            ),
        ),
        migrations.AddField(
            model_name="prefix",
            name="message",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="prefixes",
                to="chat.message",
            ),
        ),
        migrations.AddIndex(
            model_name="prefix",
            index=models.Index(fields=["digest", "id"], name="chat_prefix_latest"),
        ),
        migrations.AddIndex(
            model_name="requestpart",
            index=models.Index(fields=["conversation", "digest"], name="chat_part_digest"),
        ),
    ]
