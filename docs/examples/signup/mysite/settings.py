import os

from psycopg.conninfo import conninfo_to_dict

# One database, so that an account and its run can share a transaction.
EVERYSTEP_URL = os.environ["EVERYSTEP_URL"]
_options = conninfo_to_dict(EVERYSTEP_URL)
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": _options.pop("dbname"),
        "OPTIONS": _options,
    }
}

ALLOWED_HOSTS = ["localhost", "127.0.0.1"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
INSTALLED_APPS = ["accounts"]
ROOT_URLCONF = "mysite.urls"
