"""Settings come from the environment; docs/deployment.md lists them."""

import socket
from datetime import timedelta
from pathlib import Path
from typing import Any

import environ

from graticule.home import secret_key
from graticule_domain import limits

env = environ.Env()

HOME = Path(env("GRATICULE_HOME", default="~/.local/share/graticule")).expanduser().resolve()
HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
WEIGHTS_FOLDER = Path(env("GRATICULE_WEIGHTS", default=str(HOME / "weights"))).expanduser().resolve()
SECRET_KEY = env("GRATICULE_SECRET_KEY", default="") or secret_key(HOME)
LEASE_SECONDS = env.float("GRATICULE_LEASE_SECONDS", default=20)
PREDICT_WAIT_SECONDS = 30.0

if env("GRATICULE_DATABASE_URL", default=""):
    database = env.db_url("GRATICULE_DATABASE_URL") | {"CONN_HEALTH_CHECKS": True}
    database["OPTIONS"] = {"connect_timeout": 5, "pool": {"min_size": 1, "max_size": 16}} | database.get("OPTIONS", {})
else:
    database = {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": HOME / "graticule.sqlite3",
        "CONN_MAX_AGE": None,
        "OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 60, "init_command": "PRAGMA journal_mode=WAL"},
        "TEST": {"NAME": HOME / "test.sqlite3"},
    }
DATABASES = {"default": database}

BROKER: dict[str, Any]
if redis_url := env("GRATICULE_REDIS_URL", default=""):
    BROKER = {"broker_url": redis_url, "broker_transport_options": {"socket_connect_timeout": 2, "socket_timeout": 5}}
else:
    BROKER = {
        "broker_url": "filesystem://localhost",
        "broker_transport": "graticule.jobs.folder_broker:Transport",
        "broker_transport_options": {"folder": str(HOME / "broker"), "polling_interval": 0.005},
    }

STORE: tuple[str, dict[str, Any]]
if bucket := env("GRATICULE_S3_BUCKET", default=""):
    endpoint_url = env("GRATICULE_S3_ENDPOINT_URL", default="") or None
    STORE = ("graticule.files.bucket_store.BucketStore", {"bucket": bucket, "endpoint_url": endpoint_url})
else:
    STORE = ("graticule.files.folder_store.FolderStore", {"root": HOME / "files"})

ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", socket.gethostname(), *env.list("GRATICULE_HOSTS", default=[])]
if env.bool("GRATICULE_BEHIND_TLS_PROXY", default=False):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "knox",
    "graticule_ui",
    "graticule.accounts",
    "graticule.files",
    "graticule.jobs",
    "graticule.datasets",
    "graticule.registry",
    "graticule.inspections",
    "graticule.ops",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": ["graticule_ui.filters", "django.contrib.humanize.templatetags.humanize"],
        },
    }
]
ROOT_URLCONF = "graticule.urls"
APPEND_SLASH = False
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = env("GRATICULE_TIME_ZONE", default="UTC")
USE_I18N = False
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

AUTH_USER_MODEL = "accounts.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "projects"

DATA_UPLOAD_MAX_NUMBER_FILES = limits.REQUEST_FILES
DATA_UPLOAD_MAX_NUMBER_FIELDS = limits.REQUEST_FILES + 100
DATA_UPLOAD_MAX_MEMORY_SIZE = 16 << 20

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "graticule.rest.authentication.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": ["graticule.rest.parsers.JSONParser"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "graticule.rest.parsers.AnyAccept",
    "DEFAULT_PAGINATION_CLASS": "graticule.rest.pagination.NewestFirst",
    "DEFAULT_FILTER_BACKENDS": ["graticule.rest.filters.StrictFilters"],
    "DEFAULT_SCHEMA_CLASS": "graticule.rest.schema.SchemaWithProblems",
    "EXCEPTION_HANDLER": "graticule.rest.problems.exception_handler",
}
REST_KNOX = {"AUTH_HEADER_PREFIX": "Bearer", "TOKEN_TTL": timedelta(days=365)}
SPECTACULAR_SETTINGS = {
    "TITLE": "Graticule",
    "DESCRIPTION": "Upload images, train models and ask for verdicts. Send `Authorization: Bearer TOKEN`.",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"validatorUrl": None},
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "filters": {
        "not_a_health_probe": {
            "()": "django.utils.log.CallbackFilter",
            "callback": lambda record: getattr(record, "status_code", 0) != 503,
        }
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "graticule": {"level": "INFO"},
        "graticule_worker": {"level": "INFO"},
        "django.request": {"level": "ERROR", "filters": ["not_a_health_probe"]},
    },
}
