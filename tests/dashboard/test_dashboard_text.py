import pytest

from everystep.tools.dashboard.text import literal


@pytest.mark.parametrize("pretty", [False, True])
@pytest.mark.parametrize(
    "value", [b"\x01\xa0\xff", b"'\xa0", b"'\"\xa0", bytearray(b"\\\xa0"), b"\xa0" * 100]
)
def test_bytes_keep_their_escapes(value, pretty):
    shown = literal(value, pretty)
    assert shown.isascii()
    assert shown.count(r"\xa0") == value.count(0xA0)


def test_text_beside_bytes_is_unescaped():
    value = ["b", "\xa0", b"\xa0", "a b'\xa0", "\\xa0"]
    assert literal(value) == "['b', '\xa0', b'\\xa0', \"a b'\xa0\", '\\\\xa0']"
