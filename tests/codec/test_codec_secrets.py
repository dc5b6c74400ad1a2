import dataclasses
import threading

import pydantic
import pytest

from everystep import UnstorableValue, workflow
from everystep.codec import SecretValue, decode, encode, encode_error, mask, restore_error

SECRET = "hunter" + "2"


class Login(pydantic.BaseModel):
    user: str
    password: pydantic.SecretStr = pydantic.Field(min_length=3)
    _pin: object = None


@dataclasses.dataclass
class Holder:
    item: object


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("GET https://a.example/b?page=2&api_key=hunter2", "?page=2&api_key=***"),
        ("with url: /b?access_token=hunter2 (Caused by", "access_token=*** (Caused"),
        ("postgresql://ana:hunter2@db/shop", "postgresql://ana:***@db/shop"),
        ("/in?next=https%3A%2F%2Fa%3Fapi_key%3Dhunter2%26page%3D2", "%3D***%26page%3D2"),
        ("/in?user[password]=hunter2&a=1", "=***&a=1"),
        ("https://hooks.slack.com/services/T1/B2/hunter2", "services/***"),
        ("https://api.telegram.org/bot12:hunter2/sendMessage", "/bot12:***"),
        ("host=db password=hunter2 user=ana", "password=*** user=ana"),
        ("{'Authorization': 'Basic hunter2', 'a': 'b'}", "'***', 'a': 'b'}"),
        ('{"client_secret":"hunter2\\"x","a":1}', '"***","a":1}'),
        ("Login(user='ana', password='hunter2')", "password='***')"),
        ("Cookie: id=hunter2; b=c\nHost: a", "Cookie: ***\nHost: a"),
        ("Illegal header value b'Bearer hunter2 '", "Bearer ***"),
    ],
)
def test_a_credential_in_a_text_is_masked(text, masked):
    assert masked in mask(text) and SECRET not in mask(text)
    assert mask(mask(text)) == mask(text)


@pytest.mark.parametrize(
    "text",
    [
        "invalid token: expired",
        "password: must be longer",
        "authorization: declined by the bank",
        "Bearer authentication failed",
        "no such key='a/b', max_tokens=5",
        "http://a.example:80/users/ana@b.example?author=ana",
    ],
)
def test_other_text_is_left_alone(text):
    assert mask(text) == text


def test_a_url_is_masked_in_every_part_of_an_error():
    url = f"https://ana:{SECRET}@a.example/?api_key={SECRET}"
    try:
        try:
            raise OSError(2, url, url)
        except OSError as cause:
            raise ValueError(url, {url: [Holder(url)]}, url.encode()) from cause
    except ValueError as caught:
        error = caught
    error.add_note(url)
    error.where, error.odd = pydantic.HttpUrl(url), KeyError(url, threading.Lock())
    text = encode_error(ExceptionGroup(url, [error]))
    [back] = restore_error(text).exceptions
    assert SECRET not in text + repr(back.args)
    assert back.__cause__.filename == back.args[0] == "https://***@a.example/?api_key=***"


def test_a_long_text_is_not_cut_through_a_credential():
    for padding in range(7985, 7995):
        message = "x" * 20_000 + f" /a?api_key={SECRET} " + "y" * padding
        assert "ter2" not in encode_error(ValueError(message))


@pytest.mark.parametrize(
    "secret",
    [pydantic.SecretStr(SECRET), pydantic.SecretBytes(b"hunter2"), pydantic.Secret[str](SECRET)],
)
def test_a_secret_in_an_error_is_masked_wherever_it_is_repeated(secret):
    error = ValueError(f"{SECRET} was refused", Holder(secret))
    error.sent = [secret]
    text = encode_error(error)
    assert SECRET not in text and "aHVudGVyMg" not in text
    assert restore_error(text).sent[0].get_secret_value() in ("***", b"***")


def test_a_field_that_is_named_as_a_credential_is_masked_in_an_error():
    error = ValueError({"X-Shop-Token": f"a{SECRET}", "page": 2}, [("Cookie", f"b{SECRET}")])
    error.api_key, error.token, error.key = f"c{SECRET}", "}", "reports/2030.csv"
    text = encode_error(error)
    back = restore_error(text)
    assert SECRET not in text
    assert (back.args[0]["page"], back.token, back.key) == (2, "}", "reports/2030.csv")


@pytest.mark.parametrize("given", [{"password": SECRET}, {"user": "a", "password": [SECRET]}])
def test_a_password_that_failed_validation_is_not_stored(given):
    with pytest.raises(pydantic.ValidationError) as caught:
        Login(**given)
    text = encode_error(caught.value)
    assert SECRET not in text
    assert restore_error(text).errors()[0]["loc"] == caught.value.errors()[0]["loc"]


def test_what_a_server_says_of_a_password_is_not_taken_for_one():
    error = ValueError("email is required", {"email": "required", "password": "required"})
    message, fields = restore_error(encode_error(error)).args
    assert (message, fields["email"]) == ("email is required", "required")


def with_private_secret():
    login = Login.model_construct(user="ana", password="")
    login._pin = pydantic.Secret[int](1234)
    return login


@pytest.mark.parametrize(
    ("value", "path"),
    [
        (pydantic.SecretStr(SECRET), "value:"),
        ({"k": Holder((pydantic.SecretBytes(b"a"),))}, "value['k'].item[0]:"),
        ([Login(user="ana", password=SECRET)], "value[0].password:"),
        ({pydantic.SecretStr(SECRET): 1}, "value.keys():"),
        (with_private_secret(), "value._pin:"),
    ],
)
def test_a_secret_value_is_refused_with_its_path_and_the_next_move(value, path):
    with pytest.raises(SecretValue, match="inside the step") as caught:
        encode(value)
    assert path in str(caught.value) and SECRET not in str(caught.value)


def test_a_secret_that_was_stored_before_still_opens():
    text = '{"$":"pydantic.types:SecretStr","v":"old","secret":true}'
    assert decode(text).get_secret_value() == "old"


async def test_a_start_and_a_send_with_a_secret_are_refused(sandbox):
    @workflow
    async def log_in(password): ...

    with pytest.raises(UnstorableValue, match="marked secret"):
        await sandbox.start(log_in(pydantic.SecretStr(SECRET)))
    handle = await sandbox.start(log_in("name of the secret"))
    with pytest.raises(UnstorableValue, match="marked secret"):
        await handle.send("password", pydantic.SecretStr(SECRET))
