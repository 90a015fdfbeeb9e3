from django.db import models
from django.urls import reverse
from django.utils import timezone

from agents.models.runs import Run


class Evaluation(models.Model):
    """Recorded runs, tried again on another model or another version of their agent."""

    candidate = models.CharField(max_length=300)
    cap_micros = models.PositiveBigIntegerField()
    spent_micros = models.PositiveBigIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"Evaluation {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("evaluation", args=[self.pk])


class Comparison(models.Model):
    """One run as it was, beside the same run with the candidate."""

    class Verdict(models.TextChoices):
        SAME = "same"
        CHANGED = "changed"
        DIVERGED = "diverged"
        UNFINISHED = "unfinished"

    evaluation = models.ForeignKey(Evaluation, models.CASCADE, related_name="comparisons")
    run = models.ForeignKey(Run, models.CASCADE, related_name="+")
    verdict = models.CharField(max_length=10, choices=Verdict)
    note = models.TextField(blank=True)
    before = models.JSONField()
    after = models.JSONField()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.run}: {self.verdict}"

    def get_absolute_url(self) -> str:
        return reverse("comparison", args=[self.evaluation_id, self.run_id])
