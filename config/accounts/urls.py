from allauth.account import views as account
from django.urls import path

urlpatterns = [
    # Accounts are made by an admin, so allauth's sign-up and email pages are left out.
    path("accounts/login/", account.login, name="account_login"),
    path("accounts/logout/", account.logout, name="account_logout"),
    path("accounts/inactive/", account.account_inactive, name="account_inactive"),
    path("accounts/password/", account.password_change, name="account_change_password"),
    path("accounts/password/set/", account.password_set, name="account_set_password"),
]
