from allauth.account import views as account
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
    path("", include("agents.urls")),
    path("", include("agents.shop.urls")),
    path("", include("audit.urls")),
    # Accounts are made by an admin, so allauth's sign-up and email pages are left out.
    path("accounts/login/", account.login, name="account_login"),
    path("accounts/logout/", account.logout, name="account_logout"),
    path("accounts/inactive/", account.account_inactive, name="account_inactive"),
    path("accounts/password/", account.password_change, name="account_change_password"),
    path("accounts/password/set/", account.password_set, name="account_set_password"),
    path("admin/", admin.site.urls),
    path("healthz", views.health, name="health"),
]
