import datetime
import uuid
from decimal import Decimal

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import chat.models.fields


class Migration(migrations.Migration):
    dependencies = [
        ("chat", "0027_returned_files"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="conversation",
            name="kind",
            field=models.CharField(
                choices=[("chat", "Chat"), ("rerun", "Rerun"), ("evaluation", "Evaluation")],
                default="chat",
                max_length=20,
            ),
        ),
        migrations.AddField(
            model_name="toolcall",
            name="source",
            field=models.CharField(
                blank=True,
                choices=[
                    ("live", "Live"),
                    ("given", "Given by the case"),
                    ("reused", "Reused"),
                    ("approximate", "Approximate"),
                    ("not run", "Not run"),
                ],
                help_text="Where the result came from, in a rerun or an evaluation.",
                max_length=20,
            ),
        ),
        migrations.CreateModel(
            name="Evaluation",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("agent_name", models.CharField(blank=True, max_length=60)),
                (
                    "agent_version",
                    models.PositiveIntegerField(
                        blank=True, help_text="Empty for a draft or a file.", null=True
                    ),
                ),
                (
                    "content",
                    chat.models.fields.ExactJSONField(
                        default=dict, help_text="That of the version, draft or file."
                    ),
                ),
                ("name", chat.models.fields.NoticeField(blank=True, help_text="What it changed.")),
                (
                    "suite",
                    models.TextField(
                        blank=True, help_text="The file's path. Empty for stored cases."
                    ),
                ),
                (
                    "model",
                    models.TextField(help_text="The one that answers, whatever the content says."),
                ),
                (
                    "judge_model",
                    models.TextField(blank=True, help_text="Empty if there is no judge."),
                ),
                ("repeat", models.PositiveIntegerField(default=1)),
                ("live_tools", models.BooleanField(default=False)),
                (
                    "holder",
                    models.CharField(blank=True, help_text="Whoever has the lease.", max_length=32),
                ),
                ("lease_expires_at", models.DateTimeField(blank=True, null=True)),
                ("stop_requested", models.BooleanField(default=False)),
                (
                    "duration",
                    models.DurationField(
                        default=datetime.timedelta, help_text="Without its interruptions."
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "ended_at",
                    models.DateTimeField(
                        blank=True, help_text="When nothing was pending.", null=True
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="evaluations",
                        to="chat.agent",
                    ),
                ),
                (
                    "library",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="chat.conversation",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="chat_evaluations",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at"],
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Rating",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("is_good", models.BooleanField(verbose_name="good")),
                ("note", models.TextField(blank=True, verbose_name="note")),
                (
                    "agent_version",
                    models.PositiveIntegerField(blank=True, null=True, verbose_name="version"),
                ),
                (
                    "created_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, verbose_name="created at"
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="ratings",
                        to="chat.agent",
                        verbose_name="agent",
                    ),
                ),
                (
                    "conversation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="ratings",
                        to="chat.conversation",
                    ),
                ),
                (
                    "message",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rating",
                        to="chat.message",
                    ),
                ),
            ],
            options={
                "verbose_name": "rating",
                "verbose_name_plural": "ratings",
                "ordering": ["-pk"],
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Case",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200, verbose_name="name")),
                ("question", models.TextField(blank=True)),
                ("calls", chat.models.fields.ExactJSONField(blank=True, default=list)),
                ("not_calls", chat.models.fields.ExactJSONField(blank=True, default=list)),
                ("contains", chat.models.fields.ExactJSONField(blank=True, default=list)),
                ("not_contains", chat.models.fields.ExactJSONField(blank=True, default=list)),
                ("rubric", models.TextField(blank=True)),
                (
                    "results",
                    chat.models.fields.ExactJSONField(
                        blank=True, default=dict, help_text="By the tool's name."
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="cases",
                        to="chat.agent",
                    ),
                ),
                (
                    "rating",
                    models.OneToOneField(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="case",
                        to="chat.rating",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Result",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField(help_text="The case's.")),
                (
                    "digest",
                    models.CharField(blank=True, help_text="Changes with the case.", max_length=64),
                ),
                ("attempt", models.PositiveIntegerField(default=1)),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("passed", "Passed"),
                            ("failed", "Failed"),
                            ("error", "Error"),
                        ],
                        default="pending",
                        max_length=20,
                    ),
                ),
                ("reasons", chat.models.fields.NoticeListField(blank=True, default=list)),
                (
                    "cost",
                    models.DecimalField(
                        decimal_places=10,
                        default=Decimal("0"),
                        help_text="In US dollars, with the judge's calls.",
                        max_digits=20,
                    ),
                ),
                (
                    "is_cost_whole",
                    models.BooleanField(default=True, help_text="Whether every call had a price."),
                ),
                (
                    "duration_ms",
                    models.PositiveIntegerField(
                        blank=True, help_text="Of the answer, without the judge.", null=True
                    ),
                ),
                ("ended_at", models.DateTimeField(blank=True, null=True)),
                (
                    "case",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="chat.case",
                    ),
                ),
                (
                    "conversation",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="chat.conversation",
                    ),
                ),
                (
                    "evaluation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="results",
                        to="chat.evaluation",
                    ),
                ),
                (
                    "rating",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="chat.rating",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="conversation",
            name="result",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="conversations",
                to="chat.result",
            ),
        ),
        migrations.AddConstraint(
            model_name="case",
            constraint=models.UniqueConstraint(fields=("agent", "name"), name="chat_case_name"),
        ),
    ]
