from django.conf import settings
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from graticule.accounts import identities, passwords, services
from graticule.accounts.access import require_admin, user_of
from graticule.accounts.forms import ButtonForm, UserForm
from graticule.accounts.models import Identity, User
from graticule.accounts.tokens import expiry_warnings
from graticule.accounts.users import set_active, set_admin
from graticule.forms import checked, refusals_as_messages, refusals_on
from graticule.paging import numbered
from graticule_domain.errors import Refusal

_ACTIONS = ("link", "deactivate", "reactivate", "promote", "demote", "let-in", "turn-away")
_MOST_WAITING_SHOWN = 100


@never_cache
@require_http_methods(["GET", "POST"])
def users(request: HttpRequest) -> HttpResponse:
    require_admin(request)
    if "do" in request.POST:
        with refusals_as_messages(request):
            if page := _act(request, **checked(ButtonForm(request, *_ACTIONS))):
                return page
        is_still_admin = User.objects.filter(pk=user_of(request).pk, is_superuser=True).exists()
        return redirect(request.get_full_path() if is_still_admin else "projects")
    form = UserForm(request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            return _page_with_link(request, services.create_user(**form.cleaned_data, by=user_of(request)))
    return _page(request, form)


def _act(request: HttpRequest, do: str, to: str) -> HttpResponse | None:
    by = user_of(request)
    if do in ("let-in", "turn-away"):
        if not (identity := identities.waiting().filter(subject=to).first()):
            raise Refusal("This person no longer waits.")
        (identities.let_in if do == "let-in" else identities.turn_away)(identity, by)
    elif do in ("deactivate", "reactivate"):
        set_active(user=services.find_user(to), is_active=do == "reactivate", by=by)
    elif do in ("promote", "demote"):
        set_admin(user=services.find_user(to), is_admin=do == "promote", by=by)
    else:
        return _page_with_link(request, services.find_user(to))
    return None


def _page_with_link(request: HttpRequest, user: User) -> HttpResponse:
    link = request.build_absolute_uri(settings.SITE_URL + passwords.hand_out_link(user, by=user_of(request)))
    return _page(request, UserForm(), invited=user, link=link)


def _page(request: HttpRequest, form: UserForm, **more: object) -> HttpResponse:
    has_sso = Exists(Identity.objects.filter(user=OuterRef("pk"), issuer=settings.OIDC_ISSUER))
    named = User.objects.filter(username__icontains=request.GET.get("name", "").strip().replace("\0", ""))
    shown = named.annotate(has_sso=has_sso).select_related("service_project").order_by("-is_active", "username")
    context = {
        "form": form,
        "page": numbered(request, shown),
        "waiting": identities.waiting().order_by("-created_at")[:_MOST_WAITING_SHOWN],
        "token_warnings": expiry_warnings(),
    }
    return render(request, "accounts/users.html", context | more)
