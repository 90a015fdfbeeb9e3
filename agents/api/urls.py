from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import path, re_path
from django.utils.module_loading import autodiscover_modules
from django.views.decorators.csrf import csrf_exempt

from agents.api.root import api, refuse


@csrf_exempt
def _no_such_route(request: HttpRequest) -> HttpResponse:
    return refuse(request, Http404())


autodiscover_modules("endpoints")
_routes, _app, _namespace = api.urls
_routes = [each for each in _routes if each.name != "api-root"]
_routes += [re_path("", _no_such_route, name="api-root")]
for _route in _routes:
    # Each operation asks for a key instead.
    login_not_required(_route.callback)

urlpatterns = [path("api/v1/", (_routes, _app, _namespace))]
