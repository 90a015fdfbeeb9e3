from django.conf import settings
from django.db import models
from django.utils import timezone


class Event(models.Model):
    """One thing that happened. Triggers refuse to change or delete it.

    It holds ids, amounts, codes and settings, never what a customer or a reviewer wrote, so that
    such text can be erased without touching the log.
    """

    class By(models.TextChoices):
        PERSON = "person"
        AGENT = "agent"
        SYSTEM = "system"

    at = models.DateTimeField(default=timezone.now, db_index=True)
    kind = models.CharField(max_length=64)
    by = models.CharField(max_length=8, choices=By)
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+"
    )
    roles = models.JSONField(default=list, blank=True, help_text="The person's groups at the time.")
    agent = models.CharField(max_length=64, blank=True)
    run_id = models.UUIDField(null=True, blank=True, db_index=True)
    action_id = models.UUIDField(null=True, blank=True, db_index=True)
    customer = models.CharField(max_length=64, blank=True)
    subject = models.CharField(max_length=100, blank=True)
    routine = models.BooleanField(default=False, help_text="Left out of the page unless asked for.")
    data = models.JSONField(default=dict, blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["kind", "id"], name="event_by_kind"),
            models.Index(fields=["subject", "id"], name="event_by_subject"),
        ]

    def __str__(self) -> str:
        return f"{self.kind} #{self.pk}"

    @property
    def actor(self) -> str:
        if self.user:
            return self.user.get_username()
        return self.agent if self.by == self.By.AGENT else "Countersign"

    @property
    def changes(self) -> list[tuple[str, object, object]]:
        """For a change of settings: each field, with its value before and after."""
        before, after = self.data.get("before", {}), self.data.get("after", {})
        return [(name, before[name], after[name]) for name in before if name in after]
