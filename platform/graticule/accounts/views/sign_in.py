from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from graticule.accounts import services
from graticule.accounts.forms import FirstAdminForm


@login_not_required
@require_http_methods(["GET", "POST"])
def setup(request: HttpRequest, secret: str) -> HttpResponse:
    if not services.setup_is_open(secret):
        raise Http404
    form = FirstAdminForm(request.POST or None)
    if form.is_valid():
        form.instance.is_superuser = True
        login(request, form.save())
        return redirect("projects")
    return render(request, "accounts/setup.html", {"form": form})
