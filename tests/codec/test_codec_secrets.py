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
        ("rejected {'token': 'hunter2-abcd', 'a': 1}", "'***', 'a': 1}"),
        ('{"idToken":"hunter2-abcd"}', '"***"}'),
        ("Settings(github_token='hunter2-abcd')", "github_token='***')"),
        ("page_token=abcdefghijklm SLACK_TOKEN=hunter2-abcd a=1", "klm SLACK_TOKEN=*** a=1"),
    ],
)
def test_a_credential_in_a_text_is_masked(text, masked):
    assert masked in mask(text) and SECRET not in mask(text)
    assert mask(mask(text)) == mask(text)


@pytest.mark.parametrize(
    "text",
    [
        "invalid token: expired",
        "unexpected token='}' in {'last_token': 'while'}",
        "{'NextToken': 'abcdefghijklm', 'next_page_token': 'abcdefghijklm'}",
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


@pytest.mark.parametrize("name", ["token", "github_token", "idToken", "SLACK_TOKEN", "async_token"])
def test_a_long_text_under_any_name_of_a_token_is_masked(name):
    token = f"{SECRET}-abcd"
    holder = ValueError(f"{token} was refused")
    setattr(holder, name, token)
    with pytest.raises(pydantic.ValidationError) as caught:
        pydantic.create_model("Settings", __config__={"extra": "forbid"})(**{name: token})
    for error in holder, caught.value, ValueError({name: token}), ValueError(str({name: token})):
        assert SECRET not in encode_error(error)


@pytest.mark.parametrize("name", ["page_token", "NextToken", "continuationToken", "stop_token"])
def test_a_token_for_paging_or_of_a_text_is_kept(name):
    error = ValueError({name: "abcdefghijklm1"})
    back = restore_error(encode_error(error))
    assert (back.args, str(back)) == (error.args, str(error))


class Database(pydantic.BaseModel):
    host: str
    port: int
    password: pydantic.SecretStr = pydantic.Field(min_length=8)


def invalid(target, data):
    with pytest.raises(pydantic.ValidationError) as caught:
        pydantic.TypeAdapter(target).validate_python(data)
    return caught.value


HOST, PHRASE = "db.internal.example.com", "correct-horse-" + "battery"


@pytest.mark.parametrize(
    "given",
    [
        {"host": HOST, "password": PHRASE},
        {"host": HOST, "password": "a1" * 40 + PHRASE},
        {"host": HOST, "lock": threading.Lock(), "password": PHRASE},
        {"host": HOST * 5000, "password": PHRASE},
        {"host": HOST, "port": 1, "password": "battery"},
        {"host": HOST, "port": "a1" * 40 + PHRASE, "password": ["a1" * 40 + PHRASE]},
    ],
)
def test_a_password_is_not_stored_in_the_input_that_pydantic_prints(given):
    error = invalid(Database, given)
    wrappers = [RuntimeError(f"bad settings: {error}") for _ in range(2)]
    wrappers[0].__cause__ = error
    wrappers[1].__context__, wrappers[1].__suppress_context__ = error, True
    for each in error, ExceptionGroup("all", [error]), *wrappers:
        text = encode_error(each)
        assert "battery" not in text and "input_value=***, input_type=" in text


def test_a_password_is_not_stored_in_the_last_of_many_lines():
    rows = [{"host": HOST, "password": f"{PHRASE}{n}"[-23:]} for n in range(1000)]
    assert "battery" not in encode_error(invalid(list[Database], rows))


def test_a_printed_input_without_a_credential_is_kept():
    text = encode_error(invalid(Database, {"port": "eighty", "password": PHRASE}))
    assert "input_value='eighty'" in text and "battery" not in text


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
