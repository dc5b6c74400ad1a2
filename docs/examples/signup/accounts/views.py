from django.core.exceptions import ValidationError
from django.core.validators import validate_email, validate_slug
from django.db import IntegrityError, connection, transaction
from django.http import HttpRequest, JsonResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_GET, require_POST

from accounts.models import Account, Address
from accounts.runs import client
from accounts.workflows import onboard
from everystep import RunFinished, StillRunning


@require_POST
def sign_up(request: HttpRequest) -> JsonResponse:
    name, email = request.POST.get("name", ""), request.POST.get("email", "")
    try:
        validate_slug(name)
        validate_email(email)
        with transaction.atomic():
            account = Account.objects.create(name=name)
            run = client.start(onboard(account.pk), id=f"onboard-{account.pk}", tx=connection)
            Address.objects.create(account=account, email=email)  # a clash takes the run back too
    except ValidationError as error:
        return JsonResponse({"error": error.message}, status=400)
    except IntegrityError:
        return JsonResponse({"error": "that name or address is taken"}, status=409)
    return JsonResponse({"run": run.id}, status=202)


@require_POST
def confirm(request: HttpRequest, name: str) -> JsonResponse:
    run = client.handle(f"onboard-{get_object_or_404(Account, name=name).pk}")
    try:
        run.send("confirmation")
        return JsonResponse({"account": run.result(timeout=20)})
    except RunFinished:
        return JsonResponse({"account": run.result()})
    except StillRunning:
        return JsonResponse({"account": "pending"}, status=202)


@require_GET
def status(request: HttpRequest, name: str) -> JsonResponse:
    account = get_object_or_404(Account, name=name)
    run = client.handle(f"onboard-{account.pk}").info()
    return JsonResponse({"is_active": account.is_active, "onboarding": run.status})
