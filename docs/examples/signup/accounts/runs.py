from django.conf import settings

from everystep import Client

client = Client(settings.EVERYSTEP_URL)  # one for the process, its threads and its children
