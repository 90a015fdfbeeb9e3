from django.contrib import admin

from approvals.desk.models import RejectionReason
from audit.admin_bases import AuditedAdmin


@admin.register(RejectionReason)
class RejectionReasonAdmin(AuditedAdmin[RejectionReason]):
    list_display = ["text", "position"]
