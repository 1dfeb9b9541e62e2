"""Every verb of every route, for every role. A route that is missing from the tables fails the test."""

import re

import numpy as np
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse
from knox.models import AuthToken

from graticule.accounts import services as accounts
from graticule.accounts.models import Role
from tests.support.pictures import encoded, field_png

VIEWER, OPERATOR, EDITOR, OWNER = Role
ANYONE, SIGNED_IN, ADMIN = "anyone", "signed in", "admin"
VERBS = ("GET", "POST", "PUT", "PATCH", "DELETE")

# The least that each verb takes; no other verb may be allowed.
RULES = {
    "sign-in": {"GET": ANYONE, "POST": ANYONE, "PUT": ANYONE},
    "welcome": {"GET": ANYONE, "POST": ANYONE, "PUT": ANYONE},
    "setup": {"GET": ANYONE, "POST": ANYONE},
    "schema": {"GET": ANYONE},
    "api-docs": {"GET": ANYONE},
    "api:health": {"GET": ANYONE},
    "sign-out": {"POST": SIGNED_IN},
    "account": {"GET": SIGNED_IN, "POST": SIGNED_IN},
    "password": {"GET": SIGNED_IN, "POST": SIGNED_IN, "PUT": SIGNED_IN},
    "revoke-token": {"POST": SIGNED_IN},
    "projects": {"GET": SIGNED_IN, "POST": SIGNED_IN},
    "users": {"GET": ADMIN, "POST": ADMIN},
    "queues": {"GET": ADMIN},
    "members": {"GET": VIEWER, "POST": OWNER},
    "cancel-job": {"POST": EDITOR},
    **{name: {"GET": VIEWER} for name in ("image", "dataset-health", "export", "bin", "presets")},
    "train": {"GET": EDITOR, "POST": EDITOR},
    **{name: {"GET": VIEWER} for name in ("project", "job", "dataset", "model", "cases", "inspection", "inspections")},
    "api:projects": {"GET": SIGNED_IN, "POST": SIGNED_IN},
    "api:datasets": {"GET": SIGNED_IN, "POST": EDITOR},
    **{f"api:{name}": {"GET": SIGNED_IN} for name in ("methods", "models", "inspections")},
    "api:member": {"PUT": OWNER, "DELETE": OWNER},
    "api:cancel-job": {"POST": EDITOR},
    "api:image-crop": {"PUT": EDITOR},
    "api:trainings": {"POST": EDITOR},
    **{
        f"api:{name}": {"POST": EDITOR}
        for name in ("add-files", "go-back", "restore", "changes", "image-outline", "suggestions")
    },
    "api:dataset": {"GET": VIEWER, "DELETE": EDITOR},
    "api:image-labels": {"GET": VIEWER, "PUT": EDITOR},
    "api:presets": {"GET": VIEWER, "POST": EDITOR},
    "api:preset": {"DELETE": EDITOR},
    "api:exports": {"POST": VIEWER},
    "api:bin": {"DELETE": OWNER},
    "api:uploads": {"POST": OPERATOR},
    "api:upload": {"GET": OPERATOR},
    "api:upload-chunk": {"PUT": OPERATOR},
    "api:predict": {"POST": OPERATOR},
    **{
        f"api:{name}": {"GET": VIEWER}
        for name in (
            *("project", "members", "job", "versions", "images", "model", "report", "figure"),
            *("image-thumbnail", "image-preview", "image-original", "image-tile", "dataset-health", "export"),
            *("inspection", "inspection-preview", "inspection-heat-map", "inspection-original"),
        )
    },
}


def routes(resolver, prefix="", namespace=""):
    for pattern in resolver.url_patterns:
        if isinstance(pattern, URLResolver):
            yield from routes(pattern, prefix + str(pattern.pattern), f"{pattern.namespace}:")
        else:
            yield namespace + pattern.name, str(pattern.pattern).lstrip("^"), list(pattern.pattern.regex.groupindex)


def outcome(response):
    if response.status_code == 401 or response.get("Location", "").startswith("/sign-in?"):
        return "sign in"
    return {403: "forbidden", 404: "not found", 405: "no such verb", 500: "crash"}.get(response.status_code, "allowed")


def expected(rule, who):
    if rule is None:
        return {"no such verb", "sign in"} if who == "anonymous" else {"no such verb"}
    if rule != ANYONE and who == "anonymous":
        return {"sign in"}
    if rule in (ANYONE, SIGNED_IN) or who == "admin":
        return {"allowed"}
    if rule == ADMIN:
        return {"forbidden"}
    if who == "outsider":
        return {"not found"}
    return {"allowed" if Role[who.upper()] >= rule else "forbidden"}


def test_every_route_allows_exactly_the_roles_that_it_should(lab, other_lab, monkeypatch):
    dataset = lab.two_classes()
    training = lab.trained(dataset)
    model = training["result"]["model"]
    lab.predict(model, field_png())
    lab.work("infer")
    # An image that is wide enough to have tiles.
    wide = lab.imported({"wide.png": encoded(np.zeros((8, 9000), np.uint8))})["images"]["wide.png"]
    new_upload = {"project": lab.project.pk, "files": [{"path": "a.png", "size": 1}]}
    ids = {
        "uploads": lab.post("/uploads", **new_upload).json()["id"],
        "presets": lab.project.presets.create(name="10×", um_per_px=1, width=1, height=1).pk,
        "exports": lab.finished(lab.post(f"/datasets/{dataset['id']}/exports", format="csv"))["result"]["export"],
        "projects": lab.project.pk,
        "datasets": dataset["id"],
        "images": wide["id"],
        "jobs": training["id"],
        "models": model,
        "inspections": lab.get("/inspections")["results"][0]["id"],
    }
    users = {
        "anonymous": None,
        "outsider": other_lab.user,
        "admin": accounts.create_user(username="admin", is_admin=True),
    }
    for role in Role:
        users[role.slug] = accounts.create_user(username=f"a-{role.slug}", is_admin=False)
        accounts.set_role(project=lab.project, username=f"a-{role.slug}", role=role)
    _, _, uidb64, _ = accounts.password_link(lab.user).split("/")
    arguments = {"secret": accounts.setup_link().split("/")[-1], "uidb64": uidb64, "token": "set-password"}
    arguments |= {
        "username": "neighbour",
        "name": "confusion-matrix.png",
        "number": 1,
        "level": 0,
        "column": 0,
        "row": 0,
    }
    # Each request is rolled back, and waiting would close the connection in mid-transaction.
    monkeypatch.setattr("graticule.inspections.services.wait_for", lambda job, seconds: False)

    def send(client, verb, name, path):
        if name == "api:datasets" and verb == "POST":
            lab.client = client
            return lab.send({"a.png": field_png()})
        body = (
            {"api:trainings": {"dataset": dataset["id"]}, "api:uploads": new_upload}.get(name, {})
            if verb == "POST"
            else {}
        )
        return getattr(client, verb.lower())(path, body, content_type="application/json")

    all_routes = list(routes(get_resolver()))
    assert {name for name, _, _ in all_routes} == set(RULES)
    wrong = []
    for who, user in users.items():
        headers = {"Authorization": f"Bearer {accounts.create_token(user)}"} if user else {}
        arguments["key"] = AuthToken.objects.filter(user=user or lab.user).first().token_key
        for name, pattern, needed in all_routes:
            values = arguments | {"pk": ids.get(re.match(r"[a-z]*", pattern)[0])}
            path = reverse(name, kwargs={key: values[key] for key in needed})
            for verb in VERBS:
                with transaction.atomic():
                    client = Client(headers=headers if name.startswith("api:") else {}, raise_request_exception=False)
                    if user and not name.startswith("api:"):
                        client.force_login(user)
                    got = outcome(send(client, verb, name, path))
                    transaction.set_rollback(True)
                if got not in expected(RULES[name].get(verb), who) and (name != "welcome" or got != "allowed"):
                    wrong.append(f"{who} {verb} {name}: {got}")
    assert not wrong

    for listing in ("datasets", "models", "inspections"):
        assert other_lab.get(f"/{listing}", project=lab.project.pk)["results"] == []
    assert [each["id"] for each in other_lab.get("/projects")["results"]] == [str(other_lab.project.pk)]
    assert str(lab.project.pk) not in other_lab.client.get("/").text
