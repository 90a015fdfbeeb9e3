from ipaddress import ip_network

import pytest

from agents.webhooks.models import Endpoint
from tests.support.backends import Backend


@pytest.fixture
def backend(settings):
    settings.PRIVATE_NETWORKS = [ip_network("127.0.0.1")]
    with Backend() as running:
        yield running


@pytest.fixture
def endpoint(db, backend):
    return Endpoint.objects.create(name="helpdesk", url=f"{backend.url}/hooks/t0ken")
