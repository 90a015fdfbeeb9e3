import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

from audit.append_only import AppendOnly


class Migration(migrations.Migration):
    dependencies = [
        ("audit", "0002_append_only"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Seal",
            fields=[
                ("number", models.PositiveBigIntegerField(primary_key=True, serialize=False)),
                ("at", models.DateTimeField()),
                ("key_id", models.CharField(max_length=8)),
                ("last_id", models.BigIntegerField(help_text="The highest id sealed so far.")),
                (
                    "spans",
                    models.JSONField(help_text="The ids that it seals, as [first, last] pairs."),
                ),
                (
                    "marks",
                    models.BinaryField(help_text="A keyed hash of each of those events, in order."),
                ),
                (
                    "gaps",
                    models.JSONField(
                        help_text="Lower ids that may yet be committed, as [first, last, transactions]."
                    ),
                ),
                ("digest", models.CharField(max_length=64)),
            ],
        ),
        migrations.CreateModel(
            name="Verification",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField()),
                ("took", models.DurationField()),
                ("events", models.PositiveBigIntegerField()),
                ("problems", models.JSONField()),
            ],
        ),
        migrations.RemoveIndex(
            model_name="event",
            name="event_by_kind",
        ),
        migrations.RemoveIndex(
            model_name="event",
            name="event_by_subject",
        ),
        migrations.AlterField(
            model_name="event",
            name="user",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["kind", "at"], name="event_by_kind"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["agent", "at"], name="event_by_agent"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(("user__isnull", False)),
                fields=["user", "at"],
                name="event_by_user",
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["subject"], name="event_by_subject"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["customer"], name="event_by_customer"),
        ),
        AppendOnly("audit_event"),
        AppendOnly("audit_seal"),
    ]
