from uuid import UUID

from django.conf import settings
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.core import signing
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode
from knox.models import AuthToken

from graticule.accounts import audit
from graticule.accounts.backend import link_tokens
from graticule.accounts.models import Membership, Project, Role, User
from graticule_domain.errors import Refusal

_SETUP_SECONDS = 24 * 3600
_SETUP_SALT = "graticule.first-admin"


@transaction.atomic
def create_project(*, name: str, owner: User) -> Project:
    if owner.service_project_id:
        raise PermissionDenied("A service account cannot create projects. Use a person's token.")
    project = Project.objects.create(name=name)
    Membership.objects.create(project=project, user=owner, role=Role.OWNER)
    audit.record(project.pk, owner.pk, "role", owner.username, new={"role": Role.OWNER.slug})
    return project


def lock_project(project_id: UUID) -> Project:
    """Inside a transaction. Rows that refer to the project can still be added meanwhile."""
    return Project.objects.select_for_update(no_key=True).get(pk=project_id)


@transaction.atomic
def set_role(*, project: Project, username: str, role: Role | None, by: User) -> None:
    """Adds a member, changes their role or, with no role, removes them."""
    # Two owners who step down at once must not both see the other still there.
    lock_project(project.pk)
    user = find_user(username)
    before = project.memberships.filter(user=user).first()
    if user.service_project_id:
        _check_service_role(user, project, role)
    if role and not before and not user.is_active:
        raise Refusal(f"{user.username} is deactivated. Ask a site admin to reactivate them first.")
    old, new = ({"role": each and Role(each).slug} for each in (before and before.role, role))
    audit.record_change(project.pk, by.pk, "role", user.username, old, new)
    if role is None:
        project.memberships.filter(user=user).delete()
    else:
        project.memberships.update_or_create(user=user, defaults={"role": role})
    owners = project.memberships.filter(role=Role.OWNER, user__is_active=True)
    if before and before.role == Role.OWNER and not owners.exists():
        raise Refusal("A project needs an owner who is active. Make someone else an owner first.")


def _check_service_role(account: User, project: Project, role: Role | None) -> None:
    if account.service_project_id != project.pk:
        raise Refusal("This service account belongs to another project. Make one for this project instead.")
    if role is None:
        raise Refusal("A service account cannot leave its project. Deactivate it on the Service accounts page.")
    if role == Role.OWNER:
        raise Refusal("A service account cannot be an owner. Choose viewer, operator or editor.")


def find_user(username: str) -> User:
    if user := User.objects.filter(username__iexact=username).first():
        return user
    raise Refusal(f"There is no user named '{username}'. Check the spelling, or ask a site admin to add them.")


@transaction.atomic
def create_user(
    *, username: str, is_admin: bool, email: str = "", service_project: Project | None = None, by: User | None = None
) -> User:
    """A user with no password, who sets one through a link."""
    if User.objects.filter(username__iexact=username).exists():
        raise Refusal(f"There is already a user named '{username}'. Choose another name.")
    user = User(
        username=User.normalize_username(username), email=email, is_superuser=is_admin, service_project=service_project
    )
    user.set_unusable_password()
    try:
        user.full_clean()
    except ValidationError as error:
        raise Refusal(" ".join(error.messages)) from error
    user.save()
    audit.record(None, by.pk if by else None, "user", username, new={"admin": is_admin})
    return user


def find_or_create_admin(username: str) -> User:
    """An existing user is returned as they are: a name on the command line does not promote anyone."""
    return User.objects.filter(username__iexact=username).first() or create_user(username=username, is_admin=True)


@transaction.atomic
def create_first_admin(user: User) -> User:
    user.is_superuser = True
    user.save()
    audit.record(None, user.pk, "user", user.username, new={"admin": True})
    return user


def password_link(user: User) -> str:
    """A path that sets the user's password once, within three days."""
    return reverse("welcome", args=[urlsafe_base64_encode(str(user.pk).encode()), link_tokens.make_token(user)])


def setup_link() -> str | None:
    """A path that creates the first admin, or None once an admin can sign in."""
    if admins_who_can_sign_in().exists():
        return None
    return reverse("setup", args=[signing.dumps("setup", salt=_SETUP_SALT)])


def setup_is_open(secret: str) -> bool:
    try:
        signing.loads(secret, salt=_SETUP_SALT, max_age=_SETUP_SECONDS)
    except signing.BadSignature:
        return False
    return not admins_who_can_sign_in().exists()


@transaction.atomic
def create_token(user: User, by: User | None = None) -> str:
    """The token itself, which is never seen again: only its hash is stored."""
    if not User.objects.select_for_update(no_key=True).get(pk=user.pk).is_active:
        raise Refusal(f"{user.username} is deactivated. Reactivate the account first.")
    row, token = AuthToken.objects.create(user)
    _record_token(row, by, "new")
    return token


@transaction.atomic
def revoke_token(token: AuthToken, by: User) -> None:
    _record_token(token, by, "old")
    token.delete()


def revoke_tokens_of(user: User, by: User) -> None:
    for token in AuthToken.objects.filter(user=user):
        revoke_token(token, by)


def _record_token(token: AuthToken, by: User | None, side: str) -> None:
    """In the site's log, and in that of each project that the token opens."""
    facts = {side: {"starts_with": token.token_key[:8], "expires": token.expiry}}
    for project_id in (None, *token.user.memberships.values_list("project", flat=True)):
        audit.record(project_id, by.pk if by else None, "token", token.user.username, **facts)


def admins_who_can_sign_in() -> QuerySet[User]:
    has_a_way = ~Q(password__startswith=UNUSABLE_PASSWORD_PREFIX) | Q(identities__issuer=settings.OIDC_ISSUER)
    return User.objects.filter(has_a_way, is_superuser=True, is_active=True)
