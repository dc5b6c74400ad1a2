"""Tags: pairs of text by which runs are found."""

from collections.abc import Mapping

from everystep.model.ids import check_id

MAX_TAGS = 32


def checked_tags(tags: Mapping[str, str] | None) -> dict[str, str] | None:
    """A validated copy of the tags, or None if there are none."""
    if tags is None:
        return None
    if not isinstance(tags, Mapping):
        raise TypeError(f"tags are a dict of text to text, not a {type(tags).__name__}")
    check_number(len(tags))
    return {
        check_id(name, "a tag's name"): check_id(value, f"the value of the tag {name!r}")
        for name, value in tags.items()
    } or None


def check_number(count: int) -> None:
    if count > MAX_TAGS:
        raise ValueError(
            f"a run has at most {MAX_TAGS} tags, and this makes {count}. For what need not be "
            "searched for, use context.current().set"
        )
