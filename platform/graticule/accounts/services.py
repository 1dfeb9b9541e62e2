from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.contrib.auth.tokens import default_token_generator
from django.core import signing
from django.core.exceptions import ValidationError
from django.db import transaction
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode
from knox.models import AuthToken

from graticule.accounts.models import Membership, Project, Role, User
from graticule_domain.errors import Refusal

_SETUP_SECONDS = 24 * 3600
_SETUP_SALT = "graticule.first-admin"


@transaction.atomic
def create_project(*, name: str, owner: User) -> Project:
    project = Project.objects.create(name=name)
    Membership.objects.create(project=project, user=owner, role=Role.OWNER)
    return project


@transaction.atomic
def set_role(*, project: Project, username: str, role: Role | None) -> None:
    """Adds a member, changes their role or, with no role, removes them."""
    # Two owners who step down at once must not both see the other still there.
    Project.objects.select_for_update().get(pk=project.pk)
    user = find_user(username)
    if role is None:
        project.memberships.filter(user=user).delete()
    else:
        project.memberships.update_or_create(user=user, defaults={"role": role})
    if not project.memberships.filter(role=Role.OWNER).exists():
        raise Refusal("A project needs an owner. Make someone else an owner first.")


def find_user(username: str) -> User:
    if user := User.objects.filter(username__iexact=username).first():
        return user
    raise Refusal(f"There is no user named '{username}'. Check the spelling, or ask a site admin to add them.")


def create_user(*, username: str, is_admin: bool) -> User:
    """A user with no password, who sets one through `password_link`."""
    if User.objects.filter(username__iexact=username).exists():
        raise Refusal(f"There is already a user named '{username}'. Choose another name.")
    user = User(username=username, is_superuser=is_admin)
    user.set_unusable_password()
    try:
        user.full_clean()
    except ValidationError as error:
        raise Refusal(" ".join(error.messages)) from error
    user.save()
    return user


def find_or_create_admin(username: str) -> User:
    """An existing user is returned as they are: a name on the command line does not promote anyone."""
    return User.objects.filter(username__iexact=username).first() or create_user(username=username, is_admin=True)


def password_link(user: User) -> str:
    """A path that sets the user's password once, within three days."""
    return reverse(
        "welcome", args=[urlsafe_base64_encode(str(user.pk).encode()), default_token_generator.make_token(user)]
    )


def setup_link() -> str | None:
    """A path that creates the first admin, or None once an admin can sign in."""
    if _an_admin_can_sign_in():
        return None
    return reverse("setup", args=[signing.dumps("setup", salt=_SETUP_SALT)])


def setup_is_open(secret: str) -> bool:
    try:
        signing.loads(secret, salt=_SETUP_SALT, max_age=_SETUP_SECONDS)
    except signing.BadSignature:
        return False
    return not _an_admin_can_sign_in()


def create_token(user: User) -> str:
    """The token itself, which is never seen again: only its hash is stored."""
    return AuthToken.objects.create(user)[1]


def _an_admin_can_sign_in() -> bool:
    return User.objects.filter(is_superuser=True).exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX).exists()
