"""Passwords in addresses: never shown, and never sent to another host."""

import pytest
from helpers import PEOPLE, refused
from hypothesis import given
from hypothesis import strategies as st

from edge_smmr.errors import InputError
from edge_smmr.sources.urls import expand, parse_address, redact

PASSWORDS = st.text("ab:@/#?%& é", min_size=1, max_size=8).map("Z{}Z".format)


def parse(text):
    return parse_address(text, {"rtsp": 554, "http": 80}, "")


@given(PASSWORDS, st.sampled_from(["rtsp://me", "rtsp://me@site", "rtsp:/me", "rtsp//me", "me"]))
def test_passwords_never_show(password, start):
    assert redact(f"{start}:{password}@host/a") == f"{start}:***@host/a"
    query = "http://cam:8080/a?user=me@site&password={}&b=1"
    assert redact(query.format(password.replace("&", ""))) == query.format("***")


@given(PASSWORDS.filter(lambda password: "%" not in password))
def test_a_pasted_password_reaches_its_own_host_or_is_refused(password):
    try:
        address = parse(f"rtsp://me@site:{password}@host:81/a?by=me@example.com")
    except InputError as error:
        assert "/" in password
        assert "Z" not in str(error)
    else:
        assert (address.host, address.port) == ("host", 81)
        assert (address.user, address.password) == ("me@site", password)


@pytest.mark.parametrize(
    "rest",
    ["c/a?loginpas=ZZ", "c/a?u=me&p=ZZ", "c/a?pw=ZZ", "me:2024/Z=Z@c/a", "me:p@Z/Z=Z@c/a"],
)
def test_passwords_in_odd_places_never_show(rest):
    assert "Z" not in redact(f"http://{rest}")


def test_an_at_sign_after_the_host_is_no_login():
    for url in ("http://cam:8080/v?user=me@example.com", "rtsp://cam:8080/user=me&password=a@b"):
        assert (parse(url).host, parse(url).url) == ("cam", url)
    with pytest.raises(InputError, match="%40"):
        parse("http://cam:8080/snapshot@2x.jpg")


def test_a_password_from_the_environment_is_escaped(monkeypatch):
    monkeypatch.setenv("SECRET", "a@b/c")
    assert expand("rtsp://me:${SECRET}@host/${SECRET}") == "rtsp://me:a%40b%2Fc@host/a@b/c"


@pytest.mark.parametrize("source", ["rtsp:/me:hunter2@127.0.0.1/a", "me:hunter2@127.0.0.1/a"])
def test_a_mistyped_address_is_refused_without_its_password(source):
    assert "me:***@127.0.0.1" in refused(*PEOPLE, "--source", source)
