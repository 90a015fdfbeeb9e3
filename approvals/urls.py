from django.urls import path

from approvals.views import approval, inbox, ledger

urlpatterns = [
    path("", inbox.index, name="inbox"),
    path("inbox/changes/", inbox.changes, name="inbox-changes"),
    path("approvals/<uuid:action_id>/", approval.detail, name="approval"),
    path("approvals/<uuid:action_id>/progress/", approval.progress, name="approval-progress"),
    path("approvals/<uuid:action_id>/handled/", approval.mark_handled, name="approval-handled"),
    path("ledger/", ledger.index, name="ledger"),
]
