import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("chat", "0031_mcp_secret"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Preferences",
            fields=[
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="chat_preferences",
                        serialize=False,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "model",
                    models.CharField(
                        blank=True, help_text="Empty for the default.", max_length=300
                    ),
                ),
                ("thinking", models.BooleanField(null=True)),
                ("effort", models.CharField(blank=True, max_length=20)),
                (
                    "steps_open",
                    models.BooleanField(default=False, help_text="Of a finished answer."),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
    ]
