import json
import re

import pytest

from everystep import Engine, step, workflow

TIME = r"\d{4}-\d\d-\d\d [\d:]+ UTC"


async def test_show_has_what_was_set_aside_with_the_action_and_its_time(cli, database_url, schema):
    prices = [ValueError("no \x1b[31mprice"), 1, 2]

    async def price():
        if isinstance(next_price := prices.pop(0), Exception):
            raise next_price
        return next_price

    @workflow
    async def order():
        if (amount := await step("price", price)) == 1:
            await step("refund", str, "refunded")
        return amount

    async with Engine(database_url, schema=schema, workflows=[order]) as engine:
        handle = await engine.start(order(), id="r")
        with pytest.raises(ValueError, match="price"):
            await handle.result()
        await handle.resume()
        await handle.result()
        await (await handle.rewind("price")).result()

    shown = (await cli("show", "r")).stdout
    assert "\x1b" not in shown
    for line in (
        rf"refund +str +set aside .* by rewind at {TIME}, was done: \"refunded\"",
        rf"price +price +set aside .* by resume at {TIME}, was failed: ValueError: no",
        rf"price +price +set aside .* by rewind at {TIME}, was done: 1",
        r"price +price +done .* 2",
        rf"  {TIME}  Resumed\. It had failed with ValueError: no",
        rf"  {TIME}  Rewound to price\. Its result was 1",
    ):
        assert re.search(f"^{line}", shown, re.MULTILINE), shown
    whole = (await cli("show", "r", "price")).stdout
    assert re.search(rf"(?s)Set aside by resume at {TIME}:.*Traceback.*Set aside by rewind", whole)
    timeline = json.loads((await cli("show", "r", "--json")).stdout)["timeline"]
    assert [old["set_aside"]["action"] for old in timeline["entries"][1]["earlier"]] == [
        "resume",
        "rewind",
    ]
