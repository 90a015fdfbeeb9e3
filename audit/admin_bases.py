"""The two kinds of admin page: records that are only read, and settings whose edits are logged."""

from typing import Any, TypeVar, cast

from django.contrib import admin
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Model, QuerySet
from django.forms import ModelForm
from django.http import HttpRequest

from audit import changes

M = TypeVar("M", bound=Model)


class ReadOnlyAdmin(admin.ModelAdmin[M]):
    show_full_result_count = False

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False


class AuditedAdmin(admin.ModelAdmin[M]):
    """Logs each save and deletion, with the values before and after, in the same transaction."""

    def save_model(self, request: HttpRequest, obj: M, form: ModelForm[M], change: bool) -> None:
        stored = self.model._default_manager.filter(pk=obj.pk).select_for_update().first()
        cast(Any, form).before = changes.snapshot(stored) if stored else None
        super().save_model(request, obj, form, change)

    def save_related(
        self, request: HttpRequest, form: ModelForm[M], formsets: Any, change: bool
    ) -> None:
        super().save_related(request, form, formsets, change)
        before = cast(Any, form).before
        changes.record_save(form.instance, before=before, user=cast(User, request.user))

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        deleted, counts, needed, protected = super().get_deleted_objects(objs, request)
        # Django would blame the admin's permissions for history that nobody may delete.
        return deleted, counts, set() if protected else needed, protected[:20]

    def delete_model(self, request: HttpRequest, obj: M) -> None:
        changes.record_deletion(obj, user=cast(User, request.user))
        super().delete_model(request, obj)

    @transaction.atomic
    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[M]) -> None:
        for obj in queryset:
            self.delete_model(request, obj)
