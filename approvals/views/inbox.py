from django.http import HttpResponse, HttpResponseBadRequest
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from approvals import attention, inbox
from approvals.forms import InboxFilter, InboxPoll
from approvals.models import Action, State
from approvals.models.actions import ActionQuerySet
from approvals.pages import TeamRequest, page_of, with_people

MOST_STUCK_SHOWN = 200


@require_safe
def index(request: TeamRequest) -> HttpResponse:
    loaded_at = timezone.now()
    tab = _tab(request)
    form = InboxFilter(request.GET)
    text = form.cleaned_data["q"] if form.is_valid() else ""
    context = {"tab": tab, "q": text, "counts": _counts(request), "loaded_at": loaded_at}
    if tab == "attention":
        rows = with_people(attention.oldest(MOST_STUCK_SHOWN))
        return render(request, "approvals/attention.html", context | {"rows": rows})
    actions = inbox.matching(_actions(request, tab), text)
    page = page_of(request, actions.prefetch_related("awaiting", "decisions__user"))
    return render(
        request, "approvals/inbox.html", context | {"page": page, "rows": with_people(page)}
    )


@require_safe
def changes(request: TeamRequest) -> HttpResponse:
    """What happened since the page loaded, sent so that no row has to move."""
    form = InboxPoll(request.GET)
    if not form.is_valid():
        return HttpResponseBadRequest()
    tab, asked = _tab(request), form.cleaned_data
    arrived = inbox.matching(_actions(request, tab), asked["q"]).filter(
        changed_at__gt=asked["since"]
    )
    gone = Action.objects.filter(pk__in=asked["shown"]).exclude(state=State.WAITING)
    context = {
        "tab": tab,
        "q": asked["q"],
        "counts": _counts(request),
        "new": arrived.exclude(pk__in=asked["shown"]).count(),
        "gone": gone.prefetch_related("decisions__user"),
    }
    return render(request, "approvals/_inbox_changes.html", context)


def _tab(request: TeamRequest) -> str:
    tab = request.GET.get("tab", "")
    return tab if tab in ("mine", "attention", "decided") else "waiting"


def _actions(request: TeamRequest, tab: str) -> ActionQuerySet:
    if tab == "mine":
        return inbox.mine(request.user)
    return inbox.decided() if tab == "decided" else inbox.waiting()


def _counts(request: TeamRequest) -> dict[str, int]:
    return {
        "waiting": inbox.waiting().count(),
        "mine": inbox.mine(request.user).count(),
        "attention": attention.count(),
    }
