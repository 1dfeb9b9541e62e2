"""Deactivation, admins, service accounts and expiring tokens."""

from datetime import timedelta

from django.test import Client
from django.utils import timezone
from knox.models import AuthToken

from graticule.accounts import services as accounts
from graticule.accounts.models import User
from graticule.accounts.tokens import expiry_warnings
from graticule.accounts.users import set_admin
from graticule_domain.errors import Refusal
from tests.support.people import PASSWORD, browser_of, logged, person, press, program_with, sign_in, signed_in_as
from tests.support.threads import in_threads


def new_station(lab, role=2):
    page = f"/projects/{lab.project.pk}/service-accounts"
    token = lab.client.post(page, {"name": "press-3", "role": role}).context["new_token"]
    return page, lab.project.service_accounts.get(), program_with(token)


def test_deactivating_ends_sessions_tokens_and_links_and_reactivating_revives_none(lab):
    admin, grace = browser_of(person("ada", is_admin=True)), person("grace")
    watched, unwatched, program = browser_of(grace), browser_of(grace), program_with(accounts.create_token(grace))
    link = press(admin, "link", "grace").context["link"]
    assert Client().get(link).status_code == 302
    press(admin, "deactivate", "grace")
    assert (signed_in_as(watched), program.get("/api/v1/projects").status_code) == (None, 401)
    assert "deactivated" in sign_in(Client(), "grace").text
    assert "cannot have a password link" in press(admin, "link", "grace").text
    assert "is deactivated" in lab.put(f"/projects/{lab.project.pk}/members/grace", role="viewer").text

    press(admin, "reactivate", "grace")
    assert (signed_in_as(unwatched), program.get("/api/v1/projects").status_code) == (None, 401)
    assert "has been used" in Client().get(link).text
    assert signed_in_as(browser_of(grace)) == "grace"
    assert logged("user", "grace")[1:] == [("ada", {"active": False}), ("ada", {"active": True})]
    assert logged("password", "grace") == [("ada", {"link": "handed out"})]


def test_the_last_admin_who_can_sign_in_stays(lab):
    admin, grace = browser_of(person("ada", is_admin=True)), browser_of(person("grace"))
    accounts.create_user(username="token-only", is_admin=True)
    for action in ("deactivate", "demote"):
        assert "needs an admin" in press(admin, action, "ada").text
    press(admin, "promote", "grace")
    assert press(admin, "demote", "ada").status_code == 200
    assert (admin.get("/users").status_code, grace.get("/users").status_code) == (403, 200)
    assert logged("user", "grace")[-1] == ("ada", {"admin": True})


def test_admins_who_all_step_down_at_once_leave_one(lab):
    def step_down(user):
        try:
            set_admin(user=user, is_admin=False, by=user)
        except Refusal:
            return user.username

    refused = in_threads(step_down, [person(f"admin{number}", is_admin=True) for number in range(6)])
    assert list(filter(None, refused)) == [User.objects.get(is_superuser=True).username]


def test_a_deactivated_owner_does_not_count_as_the_one_that_a_project_needs(lab, other_lab):
    members = f"/projects/{lab.project.pk}/members"
    lab.put(f"{members}/neighbour", role="owner")
    press(browser_of(person("ada", is_admin=True)), "deactivate", "neighbour")
    assert "needs an owner" in lab.put(f"{members}/owner", role="editor").text


def test_a_service_account_has_its_role_in_its_project_and_nothing_else(lab, other_lab):
    page, account, station = new_station(lab)
    own, other = (f"/projects/{each.project.pk}" for each in (lab, other_lab))
    assert [each["id"] for each in station.get("/api/v1/projects").json()["results"]] == [str(lab.project.pk)]
    assert "yours in this project is operator" in station.delete(f"/api/v1{own}/members/owner").text
    assert station.post("/api/v1/projects", {"name": "x"}, content_type="application/json").status_code == 403
    assert "another project" in other_lab.put(f"{other}/members/{account.username}", role="viewer").text
    assert "cannot be an owner" in lab.put(f"{own}/members/{account.username}", role="owner").text
    assert "cannot leave" in lab.client.delete(f"/api/v1{own}/members/{account.username}").text
    assert lab.put(f"{own}/members/{account.username}", role="viewer").status_code == 204
    assert "valid choice" in lab.client.post(page, {"name": "boss", "role": 4}).text
    assert "already a user" in lab.client.post(page, {"name": "Press-3", "role": 1}).text
    assert logged("role", account.username, lab.project) == [
        ("owner", {"role": each}) for each in ("operator", "viewer")
    ]

    admin = browser_of(person("ada", is_admin=True))
    assert "cannot become" in press(admin, "promote", account.username).text
    assert "cannot have a password link" in press(admin, "link", account.username).text
    assert "has been used" in Client().get(accounts.password_link(account)).text
    account.set_password(PASSWORD)
    account.save()
    assert sign_in(Client(), account.username).context["form"].errors


def test_an_owner_manages_the_service_accounts_of_their_project_and_no_other_user(lab, other_lab):
    page, account, first = new_station(lab)
    key, elsewhere = account.auth_token_set.get().token_key, f"/projects/{other_lab.project.pk}/service-accounts"
    for action, subject in (("token", account.username), ("deactivate", account.username), ("revoke", key)):
        assert press(other_lab.client, action, subject, elsewhere).status_code == 404
    assert press(lab.client, "token", "neighbour", page).status_code == 404

    second = program_with(press(lab.client, "token", account.username, page).context["new_token"])
    press(lab.client, "revoke", key, page)
    assert [each.get("/api/v1/projects").status_code for each in (first, second)] == [401, 200]
    press(lab.client, "deactivate", account.username, page)
    assert second.get("/api/v1/projects").status_code == 401
    assert "is deactivated" in press(lab.client, "token", account.username, page).text
    assert logged("user", account.username, lab.project) == [("owner", {"active": False})]
    assert len(logged("token", account.username, lab.project)) == 4


def test_a_token_warns_in_its_last_thirty_days(lab, other_lab, django_assert_num_queries):
    page, account, station = new_station(lab)
    assert (expiry_warnings(), station.get("/api/v1/projects").get("X-Token-Expires")) == ([], None)
    expiry = timezone.now() + timedelta(days=29)
    AuthToken.objects.filter(user__in=[account, other_lab.user]).update(expiry=expiry)
    # Two for the token and one for the list: the middleware makes none.
    with django_assert_num_queries(3):
        answer = station.get("/api/v1/projects")
    refusal = station.get(f"/api/v1/projects/{other_lab.project.pk}")
    assert {each["X-Token-Expires"] for each in (answer, refusal)} == {expiry.isoformat(timespec="seconds")}

    (warning,) = expiry_warnings(user=account)
    assert f"{account.username} expires on {expiry:%Y-%m-%d}" in warning
    assert len(expiry_warnings()) == 2
    for path in (page, f"/projects/{lab.project.pk}"):
        assert warning in lab.client.get(path).text
    for path in ("/", "/account"):
        assert "of neighbour expires" in other_lab.client.get(path).text
        assert "expires on" not in lab.client.get(path).text


def test_many_users_come_in_pages_and_are_found_by_part_of_a_name(lab):
    admin = browser_of(person("ada", is_admin=True))
    User.objects.bulk_create(User(username=f"user-{number:02}") for number in range(60))

    def listed(**query):
        return [each.username for each in admin.get("/users", query).context["page"]]

    assert (len(listed()), listed(page=2)[-1], listed(name=" ER-17"), listed(name="\0x")) == (
        50,
        "user-59",
        ["user-17"],
        [],
    )
    assert admin.post("/users?page=2", {"do": "deactivate", "to": "user-59"}).url == "/users?page=2"
