from allauth.account.auth_backends import AuthenticationBackend
from django.contrib.auth.models import User


class ProfileBackend(AuthenticationBackend):
    def get_user(self, user_id: int) -> User | None:
        """Every page needs the profile's time zone, so one query reads both."""
        return User.objects.select_related("profile").filter(pk=user_id, is_active=True).first()
