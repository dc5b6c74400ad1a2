import os

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "mysite.settings")
application = get_wsgi_application()

from accounts.runs import client  # noqa: E402 - the settings come first
from accounts.workflows import count_accounts  # noqa: E402

# Under --preload this runs once, before gunicorn forks. Each worker then connects anew.
client.schedule("count-accounts", count_accounts(), cron="0 6 * * *")
