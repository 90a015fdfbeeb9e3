from http import HTTPStatus

from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from config import installation


@login_not_required
@require_safe
def health(request: HttpRequest) -> HttpResponse:
    """Ready means the database answers. Work waits safely without the broker."""
    try:
        ready = installation.purpose() is not None
    except DatabaseError:
        ready = False
    status = HTTPStatus.OK if ready else HTTPStatus.SERVICE_UNAVAILABLE
    return HttpResponse("ok\n" if ready else "not ready\n", "text/plain", status)
