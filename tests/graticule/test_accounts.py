import re

from django.test import Client
from knox.models import AuthToken

from graticule.accounts import services as accounts
from graticule.accounts.models import Role, User
from tests.support.people import PASSWORD
from tests.support.pictures import field_png

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'sha256-9xTiqzfwFaL2SGb1rmr8gysEwVVjIvqWAgmZgqFqpEE='; "
    "style-src-attr 'unsafe-inline'; img-src 'self' blob: data:; connect-src 'self'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'"
)


def test_a_token_is_stored_hashed_and_stops_working_when_revoked(lab):
    token = re.search(r'id="new-token">(\w+)', lab.client.post("/account").text)[1]
    caller = Client(headers={"Authorization": f"Bearer {token}"})
    row = AuthToken.objects.latest("created")
    assert token not in str(vars(row))
    assert caller.get("/api/v1/projects").status_code == 200
    lab.client.post(f"/account/tokens/{row.token_key}/revoke")
    assert "revoked" in caller.get("/api/v1/projects").json()["detail"]


def test_nobody_can_revoke_another_users_token(lab, other_lab):
    key = AuthToken.objects.get(user=lab.user).token_key
    assert other_lab.client.post(f"/account/tokens/{key}/revoke").status_code == 404


def test_the_setup_link_works_once_and_cannot_be_guessed(lab):
    link, form = accounts.setup_link(), {"password1": PASSWORD, "password2": PASSWORD}
    assert Client().post("/setup/guess", form | {"username": "eve"}).status_code == 404
    assert Client().post(link, form | {"username": "ada"}).status_code == 302
    assert Client().post(link, form | {"username": "eve"}).status_code == 404
    assert [user.username for user in User.objects.filter(is_superuser=True)] == ["ada"]
    assert accounts.setup_link() is None


def test_an_added_user_chooses_a_password_through_a_link_that_works_once(lab):
    lab.client.force_login(accounts.create_user(username="admin", is_admin=True))
    link = re.search(r'id="password-link">([^<]+)', lab.client.post("/users", {"username": "grace"}).text)[1]
    grace = Client()
    grace.post(grace.get(link).url, {"new_password1": PASSWORD, "new_password2": PASSWORD})
    assert Client().login(username="grace", password=PASSWORD)
    assert "has been used" in Client().get(link).text
    assert "already a user" in lab.client.post("/users", {"username": "Grace"}).text


def test_a_project_keeps_an_owner(lab, other_lab):
    members = f"/api/v1/projects/{lab.project.pk}/members"
    assert "needs an owner" in lab.client.delete(f"{members}/owner").json()["detail"]
    lab.client.put(f"{members}/neighbour", {"role": "owner"}, content_type="application/json")
    assert lab.client.delete(f"{members}/owner").status_code == 204
    assert other_lab.client.get(members).json()["results"] == [{"username": "neighbour", "role": "owner"}]


def test_a_session_cannot_write_through_the_api_without_its_csrf_token(lab):
    browser = Client(enforce_csrf_checks=True)
    browser.force_login(lab.user)
    refusal = browser.post("/api/v1/projects", {"name": "x"}, content_type="application/json")
    assert (refusal.status_code, "Allow cookies" in refusal.json()["detail"]) == (403, True)


def test_each_way_to_fail_the_csrf_check_is_explained(lab):
    browser = Client(enforce_csrf_checks=True)
    assert "Allow cookies" in browser.post("/sign-in").text
    browser.get("/sign-in")
    assert "out of date" in browser.post("/sign-in").text
    assert "Referer" in browser.post("/sign-in", secure=True).text
    proxied = browser.post("/sign-in", headers={"Origin": "https://testserver"})
    assert (proxied.status_code, "GRATICULE_BEHIND_TLS_PROXY" in proxied.text) == (403, True)


def test_every_answer_has_the_policy_but_stored_files_keep_their_sandbox(lab):
    for path in ("/", "/sign-in", "/nothing", "/api/v1/docs", "/api/v1/projects", "/static/graticule/mark.svg"):
        assert lab.client.get(path)["Content-Security-Policy"] == POLICY
    image = lab.imported({"a.png": field_png()})["images"]["a.png"]
    assert lab.client.get(image["preview_url"])["Content-Security-Policy"] == "sandbox"


def test_an_unknown_host_name_is_explained(lab):
    for path in ("/sign-in", "/api/v1/health"):
        page = Client().get(path, headers={"Host": "lab.example:8000"}).text
        assert re.search("lab.example.*GRATICULE_HOSTS", page)
    assert "no valid host" in Client().get("/sign-in", headers={"Host": "<b>"}).text


def test_adding_a_member_again_leaves_their_role_alone(lab, other_lab):
    def add(role):
        body = {"username": "Neighbour", "role": role, "add": ""}
        return lab.client.post(f"/projects/{lab.project.pk}/members", body, follow=True).text

    assert "already a member" not in add(Role.EDITOR)
    assert "already a member" in add(Role.VIEWER)
    assert lab.project.memberships.get(user=other_lab.user).role == Role.EDITOR
