import re

from django.test import Client
from knox.models import AuthToken

from graticule.accounts import services as accounts
from graticule.accounts.models import User

PASSWORD = "ferrite and pearlite"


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
    assert browser.post("/api/v1/projects", {"name": "x"}, content_type="application/json").status_code == 403


def test_an_unknown_host_name_is_explained(lab):
    assert "GRATICULE_HOSTS" in Client().get("/sign-in", headers={"Host": "lab.example"}).text
