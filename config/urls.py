from allauth.account.decorators import secure_admin_login
from django.contrib import admin
from django.urls import include, path

from config import views

admin.site.site_header = admin.site.site_title = "Countersign admin"
admin.site.index_title = "Policies, agents and people"
# One sign-in page, so that admin gets the same throttling as everyone else.
admin.site.login = secure_admin_login(admin.site.login)  # type: ignore[method-assign, no-untyped-call]

urlpatterns = [
    path("", include("approvals.urls")),
    path("", include("approvals.oncall.urls")),
    path("", include("agents.urls")),
    path("", include("agents.api.urls")),
    path("", include("agents.erasure.urls")),
    path("", include("agents.reports.urls")),
    path("", include("agents.shop.urls")),
    path("", include("audit.urls")),
    path("", include("config.accounts.urls")),
    path("admin/", admin.site.urls),
    path("healthz", views.health, name="health"),
    path("livez", views.live, name="live"),
    path("readyz", views.ready, name="ready"),
    path("metrics", views.metrics, name="metrics"),
]
