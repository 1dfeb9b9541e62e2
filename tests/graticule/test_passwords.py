"""Throttling, and reset by e-mail."""

import re
from datetime import timedelta

import pytest
from django.db.models.functions import Now
from django.test import Client

from graticule.accounts import passwords
from graticule.accounts import services as accounts
from graticule.accounts.models import Throttle, User
from graticule.accounts.services import create_token, password_link
from graticule.accounts.throttle import MOST_GUESSES
from graticule.files.models import Site
from tests.support.people import PASSWORD, browser_of, logged, person, sign_in, signed_in_as
from tests.support.threads import in_threads

NEW = {"new_password1": "bainite needles", "new_password2": "bainite needles"}


def guess(username, times=MOST_GUESSES, browser=None):
    return [sign_in(browser or Client(), username, "wrong").text for _ in range(times)]


def test_guessing_at_every_name_from_the_labs_address_locks_nobody_out_of_their_own_bench(lab):
    bench = Client()
    for name in ("ada", "grace"):
        sign_in(bench, person(name).username)
        bench.post("/sign-out")
    person("newcomer")
    for name in ("ada", "grace", "nobody"):
        assert not any("too many" in each for each in guess(name))
        assert "Try again in 15 min" in sign_in(Client(), name).text
    assert [sign_in(bench, name).status_code for name in ("ada", "grace")] == [302, 302]
    assert sign_in(Client(), "newcomer").status_code == 302
    assert "too many" in sign_in(browser_of(User.objects.get(username="newcomer")), "ada").text

    guess("ada", browser=bench)
    assert "too many" in sign_in(bench, "ada").text
    Throttle.objects.update(ends_at=Now() - timedelta(seconds=1))
    assert sign_in(Client(), "ada").status_code == 302
    assert not Throttle.objects.exists()


def test_parallel_guesses_get_no_more_tries(lab):
    person("ada")
    pages = in_threads(lambda _: guess("ada", 1)[0], range(MOST_GUESSES + 8))
    assert sum("password is wrong" in each for each in pages) == MOST_GUESSES


def test_changing_a_password_is_throttled_and_signs_other_browsers_out(lab):
    ada = person("ada")
    here, there = browser_of(ada), browser_of(ada)
    here.post("/account/password", NEW | {"old_password": PASSWORD})
    assert (signed_in_as(here), signed_in_as(there)) == ("ada", None)
    assert logged("password", "ada") == [("ada", {"password": "changed"})]
    for _ in range(MOST_GUESSES):
        assert "not your present" in here.post("/account/password", NEW | {"old_password": PASSWORD}).text
    assert "too many" in here.post("/account/password", NEW | {"old_password": NEW["new_password1"]}).text


@pytest.fixture
def ask_for_link(lab, settings):
    settings.SENDS_EMAIL, settings.SITE_URL = True, "https://lab.example"

    def ask(name):
        page = Client(headers={"Host": "localhost"}).post("/forgotten-password", {"name": name}, follow=True)
        passwords._mailer.submit(int).result()
        return re.sub(r'"\w{64}"', "", page.text)

    return ask


def test_a_mailed_link_has_the_sites_own_address_and_gets_a_throttled_user_in(ask_for_link, mailoutbox):
    person("ada", email="ada@lab.example")
    guess("ada")
    assert ask_for_link("ADA@lab.example") == ask_for_link("nobody")
    (mail,) = mailoutbox
    path, browser = re.search(r"https://lab.example(/welcome/\S+)", mail.body)[1], Client()
    browser.post(browser.get(path).url, NEW)
    assert (mail.to, signed_in_as(browser)) == (["ada@lab.example"], "ada")
    browser.post("/sign-out")
    assert sign_in(browser, "ada", NEW["new_password1"]).status_code == 302
    assert "has been used" in Client().get(path).text
    assert [who for who, _ in logged("password", "ada")] == [None, "ada"]
    for _ in range(5):
        ask_for_link("ada")
    assert len(mailoutbox) == passwords.MOST_MAILS


@pytest.mark.parametrize(("had_password", "tokens_left"), [(True, 0), (False, 1)])
def test_a_reset_ends_the_tokens_that_the_old_password_could_have_made(lab, had_password, tokens_left):
    ada, browser = person("ada"), Client()
    if not had_password:
        ada.set_unusable_password()
        ada.save()
    create_token(ada, by=ada)
    browser.post(browser.get(password_link(ada)).url, NEW)
    assert (signed_in_as(browser), ada.auth_token_set.count()) == ("ada", tokens_left)


def test_no_link_is_mailed_to_those_without_a_password_or_by_a_site_that_should_not(ask_for_link, mailoutbox, settings):
    accounts.create_user(username="sso-only", is_admin=False, email="all@lab.example")
    User.objects.filter(pk=person("gone", email="all@lab.example").pk).update(is_active=False)
    assert "on its way" in ask_for_link("all@lab.example")
    person("ada", email="ada@lab.example")
    for paused, settings.SENDS_EMAIL, settings.SITE_URL in (
        (True, True, "https://lab.example"),
        (False, False, "https://lab.example"),
        (False, True, ""),
    ):
        Site.objects.update(is_paused=paused)
        assert "cannot send" in ask_for_link("ada")
    assert mailoutbox == []


def test_changing_the_address_that_links_go_to_takes_the_password(lab, settings):
    settings.SENDS_EMAIL = True
    browser = browser_of(person("ada", email="ada@lab.example"))
    assert "not your present password" in browser.post("/account", {"email": "eve@lab.example"}).text
    assert browser.post("/account", {"email": "ada@lab.example", "wants_mail": "on"}).status_code == 302
    browser.post("/account", {"email": "new@lab.example", "password": PASSWORD})
    assert logged("user", "ada")[1:] == [("ada", {"email": "new@lab.example"})]
