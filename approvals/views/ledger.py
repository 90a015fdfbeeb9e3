from itertools import chain

from django.db.models import prefetch_related_objects
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from approvals import ledger, paging
from approvals.filters import LedgerFilter
from approvals.pages import with_people
from audit.spreadsheets import csv_lines


@require_safe
def index(request: HttpRequest) -> HttpResponse:
    form = LedgerFilter(request.GET)
    found = form.found()
    # With nothing to look for, the pages go on past the horizon at no extra cost.
    listed = found.rows if form.is_narrowed else form.every_entry()
    page = paging.stretch(listed, "-at", form.cleaned_data.get("after"))
    prefetch_related_objects(page.rows, "action__decisions__user", "action__entries")
    context = {
        "form": form,
        "page": page,
        "rows": with_people(page.rows),
        "totals_since": None if form.cleaned_data.get("q") else found.horizon,
        "horizon": found.horizon if form.is_narrowed else None,
        "totals": ledger.totals(found.rows),
        "entries": found.rows.count(),
    }
    return render(request, "approvals/ledger.html", context)


@require_safe
def download(request: HttpRequest) -> StreamingHttpResponse:
    form = LedgerFilter(request.GET)
    if not form.is_valid():
        raise Http404
    return StreamingHttpResponse(
        # Excel takes a file for UTF-8 only if it starts with a byte-order mark.
        chain(["\ufeff"], csv_lines(ledger.COLUMNS, ledger.rows(form.every_entry()))),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": 'attachment; filename="ledger.csv"'},
    )
