"""Changing a password, and the two ways to get a link that sets one."""

import logging
from concurrent.futures import ThreadPoolExecutor

from django.conf import settings
from django.core.mail import send_mail
from django.db import connection, transaction
from django.db.models import Q

from graticule.accounts import audit
from graticule.accounts.models import User
from graticule.accounts.services import password_link, revoke_tokens_of
from graticule.accounts.throttle import count_try
from graticule_domain.errors import Refusal

MOST_MAILS = 3
_log = logging.getLogger(__name__)
_mailer = ThreadPoolExecutor(1, "password-mail")


def hand_out_link(user: User, by: User) -> str:
    if not user.may_sign_in:
        raise Refusal(f"{user.username} is deactivated or a service account, and so cannot have a password link.")
    audit.record(None, by.pk, "password", user.username, new={"link": "handed out"})
    return password_link(user)


@transaction.atomic
def save_password(user: User) -> None:
    """That column alone, so that a deactivation at the same moment is not undone."""
    user.save(update_fields=["password"])
    audit.record(None, user.pk, "password", user.username, new={"password": "changed"})


@transaction.atomic
def set_password_by_link(user: User) -> None:
    """Whoever knew the old password could have made tokens, so a reset ends them."""
    if User.objects.get(pk=user.pk).has_usable_password():
        revoke_tokens_of(user, by=user)
    save_password(user)


def mail_links_later(name_or_address: str) -> None:
    """Apart from the request, whose answer and duration must not tell who has an account."""
    _mailer.submit(_mail_links, name_or_address)


def _mail_links(name_or_address: str) -> None:
    named = Q(username__iexact=name_or_address) | Q(email__iexact=name_or_address)
    try:
        for user in User.objects.filter(named).exclude(email=""):
            # Someone who has only single sign-on must not get a password that outlasts their leaving the provider.
            if user.may_sign_in and user.has_usable_password() and not count_try(f"mail:{user.pk}", MOST_MAILS):
                _mail_link(user)
    except Exception:
        _log.exception("A password link could not be sent.")
    finally:
        connection.close()


def _mail_link(user: User) -> None:
    body = (
        f"Someone asked for a new password for {user.username}. This link sets it once, within three days:\n\n"
        f"{settings.SITE_URL}{password_link(user)}\n\nIf it was not you, do nothing: your password stays as it is."
    )
    audit.record(None, None, "password", user.username, new={"link": "asked for by e-mail", "to": user.email})
    send_mail("Choose a new Graticule password", body, None, [user.email])
