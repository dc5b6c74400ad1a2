"""Deleting, rewinding, and acting on a filtered list, in Chromium and beside a worker process."""

import re

import pytest
from dashboard.dashboard_flows import dash_echo, live_approval, live_failure, live_order, live_timer
from dashboard.dashboard_site import button, submit
from playwright.async_api import expect
from support.workers import until

from everystep.tools.bulk.verbs import Cancel
from everystep.tools.dashboard import bulk

pytestmark = [pytest.mark.slow, pytest.mark.asyncio(loop_scope="module")]


async def test_a_delete_that_is_sent_again_spares_a_new_run_with_that_id(page, site):
    await site.start(dash_echo(1), "reused", "done")
    await page.goto(f"{site.url}run?id=reused")
    await button(page, "Delete").dblclick()
    site.replies_to_lose = 1
    await submit(page, "may or may not have been done")
    await site.start(dash_echo(2), "reused", "done")
    await submit(page, "has changed since it was shown")
    await button(page, "Back").click()
    await button(page, "Delete").click()
    site.replies_to_lose = 1
    await submit(page, "may or may not have been done")
    await submit(page)
    await expect(page.locator("#notice")).to_have_text("The run was deleted.")
    assert await site.engine.count(id_prefix="reused") == 0


async def test_a_list_is_cancelled_as_it_was_counted_and_refusals_are_named(
    page, site, monkeypatch
):
    monkeypatch.setattr(Cancel, "batch_size", 2)
    ids = [f"batch-{n}" for n in range(5)]
    for id in ids:
        await site.start(live_approval(), id, "parked")
    await page.goto(f"{site.url}runs?q=batch-")
    await button(page, "Cancel all").dblclick()
    await expect(page.locator("dialog h2")).to_have_text("Cancel 5 runs?")

    await site.start(live_approval(), "batch-late", "parked")
    for id in "batch-0", "batch-4":
        await site.engine.handle(id).send("approval", {"amount": 1})
        await site.engine.handle(id).send("shipment")
        await site.reach(id, "done")
    site.replies_to_lose = 1
    await submit(page, "may or may not have been done")
    await page.locator("dialog footer button").dblclick()
    await expect(page.locator("dialog h2")).to_have_text("Cancelled 3 of 5 runs.")
    refusals = [f"the run 'batch-{n}' is done, so it was not cancelled" for n in (4, 0)]
    await expect(page.locator(".outcome li")).to_have_text(refusals)
    await expect(page.locator("dialog footer button")).to_have_count(0)
    for id in ids[1:4]:
        await site.reach(id, "cancelled")
        assert site.effects(id) == ["book", "refund"]
    assert not (await site.engine.handle("batch-late").info()).cancelling


async def test_an_action_on_a_list_can_be_stopped_and_taken_up_again(page, site, monkeypatch):
    monkeypatch.setattr(Cancel, "batch_size", 1)
    for n in range(3):
        await site.start(live_timer(), f"stop-{n}", "parked")
    await page.goto(f"{site.url}runs?q=stop-")
    await button(page, "Cancel all").click()
    await page.get_by_label("Force").check()
    site.may_post.clear()
    try:
        await button(page, "Cancel 3 runs").dblclick()
        await button(page, "Stop").click()
    finally:
        site.may_post.set()
    await expect(page.locator("dialog output")).to_contain_text("Stopped")
    await expect(page.locator(".outcome")).to_have_text("Cancelled 1 of 3 runs.")
    assert await site.engine.count(id_prefix="stop-", status="cancelled") == 1
    await submit(page)
    await expect(page.locator("#notice")).to_have_text("Cancelled 3 of 3 runs.")
    assert (await site.engine.handle("stop-0").info()).reason == "force"


async def test_failed_runs_are_resumed_once_and_then_deleted(page, site):
    handles = [await site.start(live_failure(), f"outage-{n}", "failed") for n in range(2)]

    async def attempts():
        return [len((await each.timeline()).entries[-1].attempts) for each in handles]

    async def have_failed_again():
        failed = await site.engine.count(id_prefix="outage-", status="failed")
        return failed == 2 and await attempts() == [2, 2]

    await page.goto(f"{site.url}runs?q=outage-&status=failed")
    await expect(button(page, "Cancel all")).to_have_count(0)
    await button(page, "Resume all").dblclick()
    site.replies_to_lose = 1
    await submit(page, "may or may not have been done")
    await until(have_failed_again)
    await submit(page)
    await expect(page.locator("#notice")).to_have_text("Resumed 2 of 2 runs.")
    assert await have_failed_again()

    await button(page, "Delete all").dblclick()
    site.replies_to_lose = 1
    await submit(page, "may or may not have been done")
    await submit(page)
    await expect(page.locator("#total")).to_have_text("0 runs")


async def test_a_list_with_no_filter_or_too_many_runs_is_not_acted_on(page, site, monkeypatch):
    monkeypatch.setattr(bulk, "MAX_RUNS", 1)
    for n in range(2):
        await site.start(dash_echo(n), f"many-{n}", "done")
    await page.goto(f"{site.url}runs?q=+&by=ended")
    await expect(page.locator("#found .button")).to_have_count(0)
    for filters, problem in ("q=+", "no filter is set"), ("q=many-", "over 1 runs match"):
        await page.goto(f"{site.url}confirm?action=bulk&verb=delete&{filters}")
        await expect(page.locator("#problem")).to_contain_text(problem)


async def has_result(site, id, expected):
    async def has_it():
        return (await site.engine.handle(id).info()).result == expected

    await until(has_it)


async def test_a_rewind_is_previewed_happens_once_and_leaves_what_it_set_aside(page, site):
    await site.start(live_order(), "mend", "done")
    await page.goto(f"{site.url}run?id=mend")
    await button(page, "Rewind").dblclick()
    await page.locator("dialog").get_by_role("link", name="quote").dblclick()
    await expect(page.locator("#reruns li")).to_have_text(["quote", "mail"])
    site.replies_to_lose = 1
    await submit(page, "may or may not have been done")
    await has_result(site, "mend", 2)
    await submit(page)
    assert site.effects("mend") == ["charge", "quote", "mail", "quote", "mail"]

    await expect(page.locator("#history li")).to_contain_text(
        re.compile(r"Rewound to quote\s+Its result was 1")
    )
    await page.locator("summary", has_text="quote").click()
    earlier = page.locator("details[open] .set-aside")
    await expect(earlier).to_contain_text("Set aside by rewind at")
    await expect(earlier.locator("pre")).to_have_text("1")


async def test_a_rewind_repeats_a_once_step_only_with_leave_and_can_make_one_copy(page, site):
    await site.start(live_order(), "guarded", "done")
    await page.goto(f"{site.url}key?id=guarded&key=charge")
    await button(page, "Rewind to here").dblclick()
    await submit(page, "runs at most once")
    await page.get_by_label("Repeat charge").check()
    await page.get_by_text("Or rewind a copy").click()
    await page.get_by_label("The copy's id").fill("guarded-copy")
    site.replies_to_lose = 1
    await submit(page, "may or may not have been done")
    await site.reach("guarded-copy", "done")
    await submit(page)
    await expect(page.locator("h1 .id")).to_have_text("guarded-copy")
    assert site.effects("guarded") == site.effects("guarded-copy") == ["charge", "quote", "mail"]


async def test_a_list_is_rewound_once_however_often_that_is_sent_or_asked_for(page, site):
    for n in range(2):
        await site.start(live_order(), f"wrong-{n}", "done")

    async def preview():
        await page.goto(f"{site.url}runs?q=wrong-&status=done")
        await button(page, "Rewind all").dblclick()
        await page.get_by_label("Another key").fill("quote")
        await button(page, "Preview").dblclick()
        await expect(page.locator("#reruns li")).to_have_text(["quote in 2", "mail in 2"])

    async def send_twice(result):
        site.replies_to_lose = 1
        await submit(page, "may or may not have been done")
        for n in range(2):
            await has_result(site, f"wrong-{n}", result)
        await page.locator("dialog footer button").dblclick()
        await expect(page.locator(".outcome")).to_contain_text("Skipped 2 rewound to that key")

    await preview()
    await send_twice(2)
    await preview()
    await send_twice(2)
    await preview()
    await page.get_by_label("Also take runs").check()
    await send_twice(3)
    assert site.effects("wrong-0") == ["charge", *["quote", "mail"] * 3]
