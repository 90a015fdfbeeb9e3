"""Group membership is authority over money, so every change to it is audited."""

from typing import cast

import allauth.account.admin  # noqa: F401 - registers the page that is taken out below
from allauth.account.models import EmailAddress
from django.contrib import admin
from django.contrib.auth import admin as auth
from django.contrib.auth.models import Group, User
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from audit.admin_bases import AuditedAdmin
from config import events

admin.site.unregister([EmailAddress, Group, User])


@admin.register(User)
class UserAdmin(AuditedAdmin[User], auth.UserAdmin[User]):
    list_display = ["username", "email", "member_of", "is_active", "is_superuser"]
    add_fieldsets = [
        (None, {"fields": ["username", "password1", "password2"]}),
        ("Role", {"fields": ["groups"]}),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        return super().get_queryset(request).prefetch_related("groups")

    def user_change_password(
        self,
        request: HttpRequest,
        id: str,  # noqa: A002 - Django passes it by this name
        form_url: str = "",
    ) -> HttpResponse:
        # Whoever sets a password can then approve as that person.
        response = super().user_change_password(request, id, form_url)
        if isinstance(response, HttpResponseRedirect):
            username = User.objects.get(pk=id).username
            events.PASSWORD_SET.record(user=cast(User, request.user), username=username)
        return response

    def member_of(self, user: User) -> str:
        return ", ".join(group.name for group in user.groups.all())


@admin.register(Group)
class GroupAdmin(AuditedAdmin[Group], auth.GroupAdmin):
    pass
