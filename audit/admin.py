from django.contrib import admin

from audit.admin_bases import ReadOnlyAdmin
from audit.log import sentence
from audit.models import Event


@admin.register(Event)
class EventAdmin(ReadOnlyAdmin[Event]):
    list_display = ["id", "at", "kind", "actor", "what", "subject"]
    list_select_related = ["user"]
    search_fields = ["=kind", "=subject"]

    def what(self, event: Event) -> str:
        return sentence(event)
