from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST
from knox.models import AuthToken

from graticule.accounts import services
from graticule.accounts.access import require_admin, user_of
from graticule.accounts.forms import UserForm
from graticule.accounts.models import User
from graticule.forms import refusals_on


@never_cache
@require_http_methods(["GET", "POST"])
def account(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    new_token = services.create_token(user) if request.method == "POST" else None
    tokens = AuthToken.objects.filter(user=user).order_by("-created")
    return render(request, "accounts/account.html", {"tokens": tokens, "new_token": new_token})


@require_POST
def revoke_token(request: HttpRequest, key: str) -> HttpResponse:
    get_object_or_404(AuthToken, user=user_of(request), token_key=key).delete()
    messages.success(request, "The token is revoked.")
    return redirect("account")


@never_cache
@require_http_methods(["GET", "POST"])
def users(request: HttpRequest) -> HttpResponse:
    require_admin(request)
    form, invited = UserForm(request.POST or None), None
    if "new_link_for" in request.POST:
        form, invited = UserForm(), get_object_or_404(User, username=request.POST["new_link_for"])
    elif form.is_valid():
        with refusals_on(form):
            form, invited = UserForm(), services.create_user(**form.cleaned_data)
    link = request.build_absolute_uri(services.password_link(invited)) if invited else None
    context = {"form": form, "users": User.objects.order_by("username"), "invited": invited, "link": link}
    return render(request, "accounts/users.html", context)
