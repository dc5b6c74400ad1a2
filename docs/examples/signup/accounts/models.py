from django.db import models


class Account(models.Model):
    name = models.SlugField(unique=True)
    is_active = models.BooleanField(default=False)


class Address(models.Model):
    account = models.ForeignKey(Account, models.CASCADE)
    email = models.EmailField(unique=True)
