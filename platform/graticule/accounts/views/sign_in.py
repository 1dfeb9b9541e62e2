from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth import views as auth
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from graticule.accounts import passwords, services
from graticule.accounts.backend import link_tokens
from graticule.accounts.forms import FirstAdminForm, ForgottenPasswordForm, NewPasswordForm, SignInForm
from graticule.accounts.models import User
from graticule.accounts.throttle import remember_browser
from graticule.files.models import Site


class SignIn(auth.LoginView):
    template_name = "accounts/sign_in.html"
    form_class = SignInForm

    def get_context_data(self, **given: Any) -> dict[str, Any]:
        return super().get_context_data(**given, has_sso=bool(settings.OIDC_ISSUER))

    def form_valid(self, form: Any) -> HttpResponse:
        return remember_browser(self.request, super().form_valid(form), form.get_user())


class Welcome(auth.PasswordResetConfirmView):
    template_name = "accounts/welcome.html"
    token_generator = link_tokens

    def form_valid(self, form: Any) -> HttpResponse:
        passwords.set_password_by_link(form.save(commit=False))
        return _enter(self.request, form.user)


class ChangePassword(auth.PasswordChangeView):
    template_name = "accounts/password.html"
    form_class = NewPasswordForm

    def get_form_kwargs(self) -> dict[str, Any]:
        return super().get_form_kwargs() | {"request": self.request}

    def form_valid(self, form: Any) -> HttpResponse:
        passwords.save_password(form.save(commit=False))
        update_session_auth_hash(self.request, form.user)
        messages.success(self.request, "Your password is changed, and your other browsers are signed out.")
        return remember_browser(self.request, redirect("account"), form.user)


@login_not_required
@require_http_methods(["GET", "POST"])
def forgotten_password(request: HttpRequest) -> HttpResponse:
    # Without its own address, the site would have to take the link's from the request.
    can_mail = settings.SENDS_EMAIL and settings.SITE_URL and not Site.objects.filter(is_paused=True).exists()
    form = ForgottenPasswordForm(request.POST or None) if can_mail else None
    if form and form.is_valid():
        passwords.mail_links_later(form.cleaned_data["name"])
        messages.success(request, "If that user has a password and an e-mail address, a link is on its way.")
        return redirect("sign-in")
    return render(request, "accounts/forgotten_password.html", {"form": form})


@login_not_required
@require_http_methods(["GET", "POST"])
def setup(request: HttpRequest, secret: str) -> HttpResponse:
    if not services.setup_is_open(secret):
        raise Http404
    form = FirstAdminForm(request.POST or None)
    if form.is_valid():
        return _enter(request, services.create_first_admin(form.save(commit=False)))
    return render(request, "accounts/setup.html", {"form": form})


def _enter(request: HttpRequest, user: User) -> HttpResponse:
    login(request, user)
    return remember_browser(request, redirect("projects"), user)
