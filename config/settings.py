"""Settings come from the environment; docs/operations.md lists the variables."""

import re
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import django_stubs_ext
import environ
from csp.constants import NONE, SELF
from django.core.exceptions import ImproperlyConfigured
from psycopg import IsolationLevel

from config.home import DEFAULT_HOME, stored_secret

django_stubs_ext.monkeypatch()
env: Any = environ.Env()  # type: ignore[no-untyped-call]

BASE_DIR = Path(__file__).resolve().parent.parent
HOME = Path(env.str("COUNTERSIGN_HOME", "") or DEFAULT_HOME).expanduser().resolve()
try:
    HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
except OSError as error:
    raise ImproperlyConfigured(f"COUNTERSIGN_HOME must be a folder: {error}") from None

# Work

_lease_seconds = env.str("COUNTERSIGN_LEASE_SECONDS", "60")
if not _lease_seconds.isdecimal() or int(_lease_seconds) < 5:
    raise ImproperlyConfigured(
        f"COUNTERSIGN_LEASE_SECONDS is {_lease_seconds!r}. Set a whole number, at least 5."
    )
LEASE = timedelta(seconds=int(_lease_seconds))
# Without a pause before it repeats a message, the sweep would flood a backlog.
RESEND_GRACE = min(LEASE / 3, timedelta(seconds=10))
# A call must give up, and say so, while its worker still holds the lease.
CALL_TIMEOUT = LEASE * 0.8
STALLED_AFTER = LEASE * 2

DATABASE_URL = env.str("DATABASE_URL", "")
if not DATABASE_URL:
    _database = {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": HOME / "countersign.sqlite3",
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 20,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
        },
    }
elif urlsplit(DATABASE_URL).scheme in {"postgres", "postgresql"}:
    try:
        _database = env.db_url("DATABASE_URL")
    except ValueError:
        # The error would quote part of the URL, which may be the password.
        raise ImproperlyConfigured(
            "DATABASE_URL must look like postgres://USER:PASSWORD@HOST:5432/NAME, "
            "with the password percent-encoded."
        ) from None
    # Under a stricter level a transaction would sum a snapshot older than the lock it waited for.
    _database["OPTIONS"] = env.db_url("DATABASE_URL").get("OPTIONS", {}) | {
        "isolation_level": IsolationLevel.READ_COMMITTED
    }
else:
    raise ImproperlyConfigured("DATABASE_URL must start with postgres://. Unset it to use SQLite.")
DATABASES = {"default": {**_database, "CONN_MAX_AGE": 300, "CONN_HEALTH_CHECKS": True}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

REDIS_URL = env.str("REDIS_URL", "")
if REDIS_URL and not REDIS_URL.startswith(("redis://", "rediss://", "redis+socket://")):
    raise ImproperlyConfigured("REDIS_URL must start with redis:// or rediss://.")
CELERY_BROKER_URL = REDIS_URL or "memory://localhost/"
CELERY_BROKER_TRANSPORT_OPTIONS = (
    {
        "global_keyprefix": "countersign:",
        "socket_timeout": 2,
        "socket_connect_timeout": 2,
        # The sweep repeats a lost message. Putting one back as Redis goes away kills the worker.
        "ack_emulation": False,
    }
    if REDIS_URL
    else {"polling_interval": 0.02}
)
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
# Separate queues, so that a slow model never delays a payment.
CELERY_TASK_QUEUES = {name: {"routing_key": name} for name in ("payments", "runs")}
CELERY_TASK_DEFAULT_QUEUE = "payments"
CELERY_TASK_ROUTES = {task: {"queue": "runs"} for task in ("agents.advance", "shop.reconcile")}
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
# The schedule has no state worth a file.
CELERY_BEAT_SCHEDULER = "celery.beat:Scheduler"
_PERIODS = {
    "approvals.sweep": 2,
    "agents.sweep": 2,
    "shop.reconcile": 15 * LEASE.total_seconds(),
    "shop.forget_uploads": 3600,
}
CELERY_BEAT_SCHEDULE = {
    task: {"task": task, "schedule": every, "options": {"expires": every + LEASE.total_seconds()}}
    for task, every in _PERIODS.items()
}

STRIPE_API_KEY = env.str("STRIPE_API_KEY", "").strip()
STRIPE_API_BASE = env.str("STRIPE_API_BASE", "").rstrip("/") or "https://api.stripe.com"
STRIPE_WEBHOOK_SECRET = env.str("STRIPE_WEBHOOK_SECRET", "")
if STRIPE_API_KEY and not re.fullmatch(r"[rs]k_\w+", STRIPE_API_KEY, re.ASCII):
    raise ImproperlyConfigured(
        "STRIPE_API_KEY must be a secret key (sk_…) or a restricted one (rk_…)."
    )

# Application

INSTALLED_APPS = [
    "config",
    "audit",
    "approvals",
    "agents",
    "agents.shop",
    "agents.examples",
    *env.list("COUNTERSIGN_APPS", default=[]),
    "allauth",
    "allauth.account",
    "csp",
    "django_htmx",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "config.middleware.never_cache_pages",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "config.middleware.TeamOnlyMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
]
ROOT_URLCONF = "config.urls"
WSGI_APPLICATION = "config.wsgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
STATIC_URL = "/static/"
# Served from the installed packages, so there is no collectstatic step to forget.
WHITENOISE_USE_FINDERS = True
TIME_ZONE = env.str("COUNTERSIGN_TIME_ZONE", "UTC")
try:
    ZoneInfo(TIME_ZONE)
except (KeyError, OSError, ValueError):
    raise ImproperlyConfigured(
        f"COUNTERSIGN_TIME_ZONE is {TIME_ZONE!r}. Set a name such as Europe/Paris."
    ) from None
USE_I18N = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django.request": {"level": "ERROR"}, "waitress.queue": {"level": "ERROR"}},
}

# Security

DEBUG = env.bool("COUNTERSIGN_DEBUG", False)
SECRET_KEY = env.str("COUNTERSIGN_SECRET_KEY", "") or stored_secret(HOME / "secret-key")

PUBLIC_URL = env.str("COUNTERSIGN_URL", "").rstrip("/")
ALLOWED_HOSTS = ["127.0.0.1", "localhost"]
if PUBLIC_URL:
    _public = urlsplit(PUBLIC_URL)
    if _public.scheme not in {"http", "https"} or not _public.hostname or _public.path:
        raise ImproperlyConfigured(
            f"COUNTERSIGN_URL is {PUBLIC_URL!r}. Set an address like https://approve.example.com."
        )
    ALLOWED_HOSTS.append(_public.hostname)
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
HTTPS = PUBLIC_URL.startswith("https://")
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = HTTPS
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if HTTPS else 0
SESSION_COOKIE_AGE = 12 * 3600

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
        "object-src": [NONE],
    }
}

AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {
        "NAME": "django.contrib.auth.password_validation.MinimumLengthValidator",
        "OPTIONS": {"min_length": 12},
    },
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
]
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_SESSION_REMEMBER = True
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "inbox"
ACCOUNT_LOGOUT_REDIRECT_URL = "account_login"
