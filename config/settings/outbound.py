"""Which addresses Countersign may call."""

from ipaddress import ip_network

from django.core.exceptions import ImproperlyConfigured

from config.settings.environment import env

try:
    PRIVATE_NETWORKS = [
        ip_network(each.strip()) for each in env.list("COUNTERSIGN_PRIVATE_NETWORKS", default=[])
    ]
except ValueError as error:
    raise ImproperlyConfigured(
        f"COUNTERSIGN_PRIVATE_NETWORKS: {error}. Set a list such as 10.0.3.0/24,127.0.0.1."
    ) from None
