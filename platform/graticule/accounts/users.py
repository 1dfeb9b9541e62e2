"""Changes to a user. Users are never deleted, because results and the audit log name them."""

from django.db import transaction

from graticule.accounts import audit, services
from graticule.accounts.models import User
from graticule_domain.errors import Refusal


@transaction.atomic
def set_active(*, user: User, is_active: bool, by: User) -> None:
    """Deactivating ends sessions, tokens and password links for good. Roles are kept."""
    user = _locked(user)
    if user.is_active == is_active:
        return
    if not is_active:
        _keep_an_admin(user)
        user.times_deactivated += 1
        services.revoke_tokens_of(user, by)
    user.is_active = is_active
    user.save(update_fields=["is_active", "times_deactivated"])
    for project_id in {None, user.service_project_id}:
        audit.record(project_id, by.pk, "user", user.username, {"active": not is_active}, {"active": is_active})


@transaction.atomic
def set_admin(*, user: User, is_admin: bool, by: User) -> None:
    user = _locked(user)
    if not is_admin:
        _keep_an_admin(user)
    elif not user.may_sign_in:
        raise Refusal(f"{user.username} is deactivated or a service account, and so cannot become a site admin.")
    audit.record_change(None, by.pk, "user", user.username, {"admin": user.is_superuser}, {"admin": is_admin})
    user.is_superuser = is_admin
    user.save(update_fields=["is_superuser"])


@transaction.atomic
def set_mail(*, user: User, email: str, wants_mail: bool) -> None:
    audit.record_change(None, user.pk, "user", user.username, {"email": user.email}, {"email": email})
    User.objects.filter(pk=user.pk).update(email=email, wants_mail=wants_mail)


def _locked(user: User) -> User:
    """With the admins, so that two who step down at once do not both see the other still there."""
    rows = User.objects.filter(is_superuser=True) | User.objects.filter(pk=user.pk)
    return {each.pk: each for each in rows.select_for_update(no_key=True).order_by("pk")}[user.pk]


def _keep_an_admin(leaving: User) -> None:
    if leaving.is_superuser and leaving.is_active and not services.admins_who_can_sign_in().exclude(pk=leaving.pk):
        raise Refusal("The site needs an admin who can sign in. Make someone else a site admin first.")
