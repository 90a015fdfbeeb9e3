"""Each key's requests a minute: counted in Redis, which all web processes share, or in memory."""

import json
import logging
import time
from functools import cache
from http import HTTPStatus

from django.conf import settings
from django.core.cache.backends.base import BaseCache
from django.core.cache.backends.locmem import LocMemCache
from django.core.cache.backends.redis import RedisCache
from redis import RedisError

from agents.api.errors import Refused
from agents.api.models import ApiKey

logger = logging.getLogger(__name__)

_MINUTE = 60
_REDIS_REST_SECONDS = 5
# JSON, because a pickle read from Redis would be code.
_REDIS_OPTIONS = {"serializer": json, "socket_timeout": 0.5, "socket_connect_timeout": 0.5}


class Counter:
    def __init__(self, redis_url: str) -> None:
        self._own = LocMemCache("api-rates", {})
        self._shared = None
        self._rests_until = 0.0
        if redis_url:
            address = redis_url.replace("redis+socket://", "unix://")  # Celery's spelling.
            self._shared = RedisCache(address, {"OPTIONS": _REDIS_OPTIONS})

    def add_one(self, name: str) -> int:
        if self._shared and time.monotonic() >= self._rests_until:
            try:
                return _add_one(self._shared, name)
            except RedisError as error:
                # The API works without Redis, and must not wait out a time-out on each request.
                self._rests_until = time.monotonic() + _REDIS_REST_SECONDS
                logger.warning("Redis is away (%s). Each process counts requests alone.", error)
        return _add_one(self._own, name)


def count(key: ApiKey) -> None:
    minute, second = divmod(int(time.time()), _MINUTE)
    most = settings.API_REQUESTS_A_MINUTE
    if _counter().add_one(f"countersign:rate:{key.prefix}:{minute}") > most:
        raise Refused(
            HTTPStatus.TOO_MANY_REQUESTS,
            "rate_limited",
            f"A key may make {most:,} requests a minute.",
            {"Retry-After": str(_MINUTE - second)},
        )


@cache
def _counter() -> Counter:
    return Counter(settings.REDIS_URL)


def _add_one(counts: BaseCache, name: str) -> int:
    try:
        return counts.incr(name)
    except ValueError:
        counts.add(name, 0, timeout=2 * _MINUTE)
        return counts.incr(name)
