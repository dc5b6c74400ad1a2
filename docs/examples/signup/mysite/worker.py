"""What `everystep worker mysite.worker` loads: Django first, since the steps use its models."""

import os
from importlib import import_module

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "mysite.settings")
django.setup()
import_module("accounts.workflows")
