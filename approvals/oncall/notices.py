"""What a notification is about. It is put into words only as it is sent, so it is never stale."""

from uuid import UUID

from pydantic import BaseModel

from approvals.oncall.models import Occasion


class Requests(BaseModel):
    occasion: Occasion
    group_id: int
    """Whose signature they need."""
    through_id: int
    """The recipient's group: that one, or its fallback."""
    action_ids: list[UUID]


class Alarm(BaseModel):
    text: str
    path: str
    group_ids: list[int]


class Notice(BaseModel):
    recipient_id: int
    requests: list[Requests] = []
    alarms: list[Alarm] = []
    is_test: bool = False

    @property
    def topic(self) -> str:
        counts = [f"{each.occasion} ({len(each.action_ids)})" for each in self.requests]
        return ", ".join(counts) or (f"alarm ({len(self.alarms)})" if self.alarms else "test")
