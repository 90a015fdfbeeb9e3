from itertools import chain

from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from approvals import ledger
from approvals.forms import LedgerFilter
from approvals.pages import page_of, with_people
from audit.spreadsheets import csv_lines


@require_safe
def index(request: HttpRequest) -> HttpResponse:
    form = LedgerFilter(request.GET)
    entries = form.entries()
    related = ["action__decisions__user", "action__entries"]
    page = page_of(request, entries.prefetch_related(*related).order_by("-id"))
    context = {
        "form": form,
        "page": page,
        "rows": with_people(page),
        "totals": ledger.totals(entries),
    }
    return render(request, "approvals/ledger.html", context)


@require_safe
def download(request: HttpRequest) -> StreamingHttpResponse:
    form = LedgerFilter(request.GET)
    if not form.is_valid():
        raise Http404
    return StreamingHttpResponse(
        # Excel takes a file for UTF-8 only if it starts with a byte-order mark.
        chain(["\ufeff"], csv_lines(ledger.COLUMNS, ledger.rows(form.entries()))),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": 'attachment; filename="ledger.csv"'},
    )
