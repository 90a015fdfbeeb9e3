from typing import Any, TypeVar, cast

from django.core.exceptions import ValidationError
from django.db.models import Model
from django.http import HttpRequest

from approvals.outbound.addresses import validate_url
from audit.admin_bases import AuditedAdmin

M = TypeVar("M", bound=Model)


class AddressAdmin(AuditedAdmin[M]):
    """Refuses a new value in `address_fields` that could not be called.

    Names are looked up before admin's transaction opens, as on SQLite it holds up every payment.
    """

    address_fields = ["url"]

    def validate_address(self, text: str) -> None:
        validate_url(text)

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        refused = cast(Any, request).refused_addresses = {}
        if self.has_add_permission(request) or self.has_change_permission(request):
            for field in filter(request.POST.get, self.address_fields):
                try:
                    self.validate_address(str(request.POST[field]).strip())
                except ValidationError as error:
                    refused[field] = error
        return super().changeform_view(request, *args, **kwargs)

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        base: Any = super().get_form(request, *args, **kwargs)

        class Checked(base):  # type: ignore[misc]
            def clean(self) -> Any:
                for field, error in getattr(request, "refused_addresses", {}).items():
                    # One whose host is gone must still be easy to switch off.
                    if field in self.changed_data:
                        self.add_error(field, error)
                return super().clean()

        return Checked
