from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from approvals import ledger
from approvals.forms import LedgerFilter
from approvals.pages import page_of, with_people


@require_safe
def index(request: HttpRequest) -> HttpResponse:
    form = LedgerFilter(request.GET)
    entries = form.entries()
    newest_first = entries.prefetch_related("action__decisions__user").order_by("-id")
    page = page_of(request, newest_first)
    context = {
        "form": form,
        "page": page,
        "rows": with_people(page),
        "totals": ledger.totals(entries),
    }
    return render(request, "approvals/ledger.html", context)
