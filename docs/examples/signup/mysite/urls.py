from accounts import views
from django.urls import path

urlpatterns = [
    path("accounts", views.sign_up),
    path("accounts/<slug:name>", views.status),
    path("accounts/<slug:name>/confirmation", views.confirm),
]
