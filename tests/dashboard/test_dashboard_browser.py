"""One Chromium and one worker process serve all of these, so each test has ids of its own."""

import json
import re

import pytest
from dashboard.dashboard_flows import (
    MARKUP,
    MARKUP_AS_SHOWN,
    dash_echo,
    dash_markup,
    live_approval,
    live_cart,
    live_failure,
    live_large,
    live_limited,
    live_parent,
    live_payment,
    live_payments,
    live_render,
    live_retries,
    live_slow,
    live_stuck,
    live_timer,
)
from dashboard.dashboard_site import button, follow, manuals_app, open_site, submit
from playwright.async_api import expect
from support.sql import execute
from support.workers import until

pytestmark = [pytest.mark.slow, pytest.mark.asyncio(loop_scope="module")]


async def test_a_form_shows_the_expected_fields_and_refuses_a_misfit(page, site):
    handle = await site.start(live_approval(), "misfit", "parked")
    await page.goto(f"{site.url}run?id=misfit")
    await button(page, "Send it").dblclick()
    await expect(page.locator("dialog")).to_contain_text('speed "standard" | "express", optional')
    await submit(page, "It needs: amount")
    await page.get_by_text("Or give it as JSON").click()
    await page.get_by_label("Value, as JSON").fill('{"amount": "250"}')
    await submit(page, "should be of type integer")
    await page.get_by_label("Value, as JSON").clear()
    await page.get_by_label("amount").fill("250")
    await page.get_by_label("speed").select_option("express")

    site.replies_to_lose = 1
    await submit(page, "may or may not have been done")
    await submit(page, "Nothing more was sent")
    await handle.send("shipment")
    approval, _ = await handle.result()
    assert (approval.amount, approval.speed, site.effects("misfit")) == (250, "express", ["book"])
    assert (await handle.info()).unread == {}


async def test_an_event_under_any_name_is_sent_once_after_a_lost_reply(page, site):
    handle = await site.start(live_timer(), "any-event", "parked")
    await page.goto(f"{site.url}run?id=any-event")
    await button(page, "Send an event").click()
    await page.get_by_label("Event", exact=True).fill("ping")
    await submit(page, "write null")
    await page.get_by_label("Value, as JSON").fill("null")
    site.replies_to_lose = 1
    await submit(page, "safe to send it again")
    await page.reload()
    await button(page, "Send an event").click()
    await submit(page)
    assert (await handle.info()).unread == {"ping": 1}


async def test_no_stray_click_reaches_a_button_behind_a_dialog(page, site):
    await site.start(live_payments(), "stray", "blocked")
    await page.goto(f"{site.url}run?id=stray")
    behind, posts = await button(page, "Try it again").bounding_box(), site.posts
    await button(page, "It happened").dblclick()
    await page.get_by_label("id string").fill("ch_1")
    await page.mouse.click(behind["x"] + 5, behind["y"] + 5)
    await expect(page.locator("dialog:modal")).to_contain_text("Record its result?")
    await page.get_by_label("id string").clear()
    await submit(page, "Nothing was filled in")
    await page.get_by_label("id string").fill("ch_1")
    await submit(page)
    await expect(page.locator(".issue")).to_have_count(1)
    assert site.posts == posts + 2
    assert len((await site.engine.handle("stray").info()).waiting_on) == 1
    assert sorted(site.effects("stray")) == ["fee", "rent"]


async def test_a_retry_happens_once_and_only_in_the_state_that_was_shown(page, site):
    handle = await site.start(live_payment(), "orders/../17?a#b%", "blocked")

    async def blocks_again(payments):
        await until(lambda: len(site.effects(handle.id)) == payments)
        await site.reach(handle.id, "blocked")

    await page.goto(site.url)
    await follow(page, page.locator("#attention").get_by_role("link", name=handle.id))
    await button(page, "Try it again").dblclick()
    site.replies_to_lose = 1
    await submit(page, "may or may not have been done")
    await blocks_again(2)
    await submit(page)
    await expect(page.locator("#notice")).to_have_text("The key was resolved.")

    await button(page, "Try it again").click()
    await expect(page.locator("dialog")).to_contain_text("Attempt 2")
    await handle.resolve("pay", retry=True)
    await blocks_again(3)
    await submit(page, "has changed since it was shown")
    assert site.effects(handle.id) == ["pay"] * 3


async def test_a_resume_and_a_cancel_happen_once_after_a_lost_reply(page, site):
    await site.start(live_approval(), "cancel-once", "parked")
    failing = await site.start(live_failure(), "resume-once", "failed")
    for id, action, status in (
        ("cancel-once", "Cancel", "cancelled"),
        ("resume-once", "Resume", "failed"),
    ):
        await page.goto(f"{site.url}run?id={id}")
        await button(page, action).dblclick()
        site.replies_to_lose = 1
        await submit(page, "may or may not have been done")
        await site.reach(id, status)
        await submit(page)
        await site.reach(id, status)
    assert site.effects("cancel-once") == ["book", "refund"]
    assert len((await failing.timeline()).entries[-1].attempts) == 2


async def test_the_overview_says_what_is_wrong_once_the_only_worker_is_dead(
    page, database_url, schema, tmp_path
):
    async with open_site(database_url, schema, tmp_path) as site:
        await site.start(live_stuck(), "stranded", "running")
        await site.start(live_timer(), "sleeper", "parked")
        await site.engine.schedule("nightly", dash_echo(1), cron="0 3 * * *")
        await page.goto(site.url)
        await expect(page.locator("#calm")).to_be_visible()
        site.workers.all[0].kill()

        async def silent_for(seconds):
            ago = f"now() - interval '{seconds} s'"
            await execute(
                database_url,
                f"""update {schema}.workers set expires_at = {ago};
                update {schema}.runs set wake_at = {ago} where id = 'sleeper';
                update {schema}.schedules set next_at = {ago}""",
            )
            await page.reload()
            for words in "1 stranded run", "1 overdue timer", "1 schedule: nightly":
                await expect(page.locator("#attention")).to_contain_text(words)
            return await page.locator("#attention h1").inner_text()

        assert await silent_for(10) == "Waiting for a worker"
        assert await silent_for(300) == "Needs a person"
        await site.workers.start()
        await page.reload()
        await expect(page.locator("#calm")).to_be_visible()


async def test_failures_and_the_parent_of_a_blocked_child_need_a_person(page, site):
    await site.start(live_failure(), "went-wrong", "failed")
    await site.start(live_parent("the-child"), "the-parent", "parked")
    await site.reach("the-child", "blocked")
    await page.goto(site.url)
    await expect(page.locator("#attention")).to_contain_text("ConnectionError: no stock")
    await follow(page, page.locator("#attention").get_by_role("link", name="the-parent"))
    await expect(page.locator("#why h2")).to_have_text("Held up by a blocked run")
    await expect(page.locator(".move a.id")).to_have_text("the-child")


async def test_runs_are_found_by_when_they_ended_and_a_tile_opens_what_it_counted(page, site):
    for id, ended in ("span-recent", "30 min"), ("span-old", "3 h"):
        await site.start(live_failure(), id, "failed")
        await execute(
            site.engine.url,
            f"""update {site.engine.schema}.runs set created_at = now() - interval '7 d',
            ended_at = now() - interval '{ended}' where id = '{id}'""",
        )
    await page.goto(site.url)
    counted = await page.locator("#tiles .failed strong").inner_text()
    await page.locator("#tiles .failed").click()
    await expect(page.locator("#total")).to_have_text(re.compile(f"^{counted} run"))
    await expect(page.locator("#runs tbody tr")).to_have_count(int(counted))
    await page.get_by_label("Id starts with").fill("span-")
    for start, end, found in ("2h", "", "span-recent"), ("2020-01-01 12:00", "2h", "span-old"):
        await page.get_by_label("From").fill(start)
        await page.get_by_label("To", exact=True).fill(end)
        await button(page, "Filter").click()
        await expect(page.locator("#runs .id")).to_have_text([found])
        await expect(page.locator("#total")).to_have_text("1 run")


async def test_the_run_with_just_the_id_that_was_pasted_comes_first(page, site):
    await execute(
        site.engine.url,
        f"""insert into {site.engine.schema}.runs (shard, format, origin, history, created_at,
            since, ended_at, rank, ready, id, workflow, status, input)
        select 0, 2, gen_random_uuid(), gen_random_uuid(), at, at, at, at, false, 'order-' || n,
               'order', 'done', '[[],{{}}]'
        from generate_series(1, 3000) n, lateral (
            select now() - interval '9 d' + n * interval '1 s') a (at)""",
    )
    await page.goto(site.url)
    await page.get_by_role("searchbox").fill(" order-1 ")
    await page.keyboard.press("Enter")
    await expect(page.locator("#runs .id").first).to_have_text("order-1")
    await expect(page.locator("#total")).to_have_text("1,111 runs")


async def test_a_page_left_open_stays_true_and_keeps_what_was_typed(page, site):
    handle = await site.start(live_approval(), "left-open", "parked")
    await page.goto(f"{site.url}run?id=left-open")
    await button(page, "Send it").click()
    await page.get_by_label("amount").fill("7")
    await page.keyboard.press("Escape")
    await button(page, "Send it").click()
    await expect(page.get_by_label("amount")).to_have_value("7")

    site.signed_in = False
    try:
        await expect(page.locator("#stale")).to_contain_text("Your login has expired")
        await submit(page, "Your login has expired")
    finally:
        site.signed_in = True
    await handle.send("approval", {"amount": 1})
    await expect(page.locator("#why")).to_contain_text("shipment")
    await expect(page.locator("#stale")).to_be_hidden()
    await submit(page, "Nothing more was sent")
    await expect(page.get_by_label("amount")).to_have_value("7")
    await button(page, "Back").click()
    await button(page, "Send it").click()
    await expect(page.locator("dialog h2")).to_have_text("Send shipment")
    assert (await handle.info()).unread == {}


async def test_the_manuals_login_refuses_with_its_own_answer_and_lets_an_action_through(
    browser, site, monkeypatch
):
    monkeypatch.setenv("DASHBOARD_PASSWORD", "open sesame")
    monkeypatch.setattr(site, "app", manuals_app(site.engine))
    await site.start(live_approval(), "behind-login", "parked")
    login = {"username": "ops", "password": "open sesame"}
    async with await browser.new_context(http_credentials=login) as visit:
        page = await visit.new_page()
        await page.goto(f"{site.url}runs/run?id=behind-login")
        await button(page, "Cancel").dblclick()
        await expect(page.locator("dialog:modal")).to_be_visible()
        monkeypatch.setenv("DASHBOARD_PASSWORD", "another")
        await submit(page, "Your login has expired")
        refused = await (await visit.new_page()).goto(page.url)
        assert (refused.status, await refused.json()) == (401, {"detail": "Unauthorized"})

        monkeypatch.setenv("DASHBOARD_PASSWORD", "open sesame")
        await page.reload()
        await button(page, "Cancel").dblclick()
        site.replies_to_lose = 1
        await submit(page, "may or may not have been done")
        await submit(page)
    await site.reach("behind-login", "cancelled")
    assert site.effects("behind-login") == ["book", "refund"]


async def test_after_back_the_form_agrees_with_the_list(page, site):
    await page.goto(f"{site.url}runs?q=first")
    await page.get_by_label("Id starts with").fill("second")
    await page.locator("select[name=by]").select_option("ended")
    await button(page, "Filter").click()
    await page.wait_for_url(re.compile("second"))
    await page.go_back()
    await expect(page.get_by_label("Id starts with")).to_have_value("first")
    await expect(page.locator("select[name=by]")).to_have_value("")


async def test_the_first_screen_says_why_a_run_is_where_it_is(page, site):
    forced = await site.start(live_timer(), "why-forced", "parked")
    await forced.cancel(force=True)
    await site.start(live_failure(undone=True), "why-failed", "failed")
    await site.start(live_slow(), "why-late", "cancelled")
    await site.start(live_payment(), "why-doubt", "blocked")
    await site.start(live_stuck(), "why-stuck", "running")
    [idempotency_key] = [key for run, _, key in site.ledger.read() if run == "why-doubt"]
    for id, facts in {
        "why-failed": ["reserve-stock", "no stock", "an undo or a cleanup step has run"],
        "why-forced": ["Cancelled by force", "were skipped", "nap"],
        "why-late": ["Timed out", "cool-off"],
        "why-doubt": [idempotency_key, "Receipt {id: string}"],
        "why-stuck": ["has been running for", "upload", "Last heartbeat"],
    }.items():
        await page.goto(f"{site.url}run?id={id}")
        for fact in facts:
            await expect(page.locator("#why").get_by_text(fact).first).to_be_in_viewport()
        await expect(button(page, "Resume")).to_have_count(0)


async def test_what_is_left_out_is_announced_and_can_be_downloaded(page, site):
    await site.start(live_large(), "large", "done")
    await site.start(live_retries(), "retries", "failed")

    async def download(text):
        async with page.expect_download() as started:
            await page.locator(".omitted:visible", has_text=text).get_by_role("link").click()
        return json.loads((await (await started.value).path()).read_text())

    await page.goto(f"{site.url}run?id=large")
    assert await download("5.0 MB, which is too large") == "x" * 5_000_000
    await page.goto(f"{site.url}run?id=retries")
    await page.locator("summary", has_text="150 attempts").click()
    assert [each["number"] for each in await download("earlier attempts")] == [*range(1, 151)]
    await page.get_by_text("Everything about this key").click()
    await expect(page.locator(".story .word")).to_have_count(150)


async def test_writing_is_shown_as_written_and_markup_as_text(page, site):
    written = "\U0001f468\u200d\U0001f469\u200d\U0001f467 \u0645\u06cc\u200c\u0631\u0648\u0645"
    for text, shown in (written, written), (MARKUP, MARKUP_AS_SHOWN):
        await site.start(dash_markup(text), text, "failed")
        await page.goto(site.url)
        await page.get_by_role("searchbox").fill(text[:4])
        await page.keyboard.press("Enter")
        await page.get_by_role("link", name=shown, exact=True).click()
        for place in "h1", "#cause", ".key >> nth=0", "#values":
            assert shown in await page.locator(place).text_content()
        await expect(page.locator("main img")).to_have_count(0)


async def test_a_run_is_found_by_tag_and_asked_once_and_shows_its_state(page, site):
    await site.start(live_cart("Oslo"), "cart-1", "parked")
    await site.start(live_cart("Portland, OR"), "cart-2", "parked")
    await page.goto(f"{site.url}run?id=cart-2")
    await follow(page, page.locator(".tag"))
    await expect(page.locator("#runs .id")).to_have_text(["cart-2"])
    await page.get_by_role("searchbox").fill("city=Oslo")
    await page.keyboard.press("Enter")
    await page.wait_for_url(re.compile("Oslo"))
    await follow(page, page.get_by_role("link", name="cart-1"))
    await button(page, "Ask").dblclick()
    await page.get_by_label("Value, as JSON").fill("7")
    await submit(page, "does not fit")
    await page.get_by_label("Value, as JSON").fill('"tea"')
    site.replies_to_lose = 1
    await submit(page, "may or may not have been done")
    await submit(page)
    await expect(page.locator("#notice")).to_have_text('It answered "added tea"')
    await expect(page.locator("#values")).to_contain_text(re.compile(r"State: last\s*'tea'"))
    assert site.effects("cart-1") == ["tea"]


async def test_limits_and_queues_show_what_waits_and_a_limit_is_changed(page, site):
    await site.engine.set_limit("stripe", 0)
    held = await site.engine.start(live_limited())
    await site.engine.start(live_render())
    await page.goto(site.url)
    await expect(page.locator("#attention")).to_contain_text("No live worker serves 'live_render'")
    await follow(page, page.locator("#attention").get_by_role("link", name="stripe"))
    await expect(page.locator("#limits")).to_contain_text(re.compile(r"paused.*1 waiting", re.S))
    await expect(page.locator("#queues tr", has_text="gpu")).to_contain_text("no worker")
    await button(page, "Change").dblclick()
    await page.get_by_label("How many").fill("-1")
    await submit(page, "whole number")
    await page.get_by_label("How many").clear()
    await submit(page)
    await held.result()
    await expect(page.locator("#limits")).to_contain_text("2 at once")


async def test_a_schedule_is_paused_triggered_once_backfilled_and_resumed(page, site):
    await site.engine.schedule("annual", dash_echo(1), cron="0 0 1 1 *")
    await page.goto(f"{site.url}schedules")
    row = page.locator("tr", has_text="annual")
    await button(row, "Pause").dblclick()
    await submit(page)
    await expect(row).to_contain_text("paused")
    await button(row, "Run now").dblclick()
    site.replies_to_lose = 1
    await submit(page, "may or may not have been done")
    await submit(page)
    await button(row, "Backfill").click()
    await page.get_by_label("From").fill("2020-06-01")
    await page.get_by_label("To, in UTC").fill("2022-06-01")
    await submit(page)
    await button(row, "Resume").click()
    await submit(page)
    await expect(row).not_to_contain_text("paused")
    assert await site.engine.count(id_prefix="annual@") == 3


async def test_a_phone_shows_keys_workflows_and_every_schedule_in_its_zone(page, site):
    await site.start(live_payments(), "phone", "blocked")
    for number in range(60):
        await site.engine.schedule(f"s{number}", dash_echo(1), cron="0 9 1 1 *", tz="Asia/Tokyo")
    await page.set_viewport_size({"width": 390, "height": 800})
    is_cut = "(all) => all.some((each) => each.scrollWidth > each.clientWidth)"
    for path, selector, count in (
        ("run?id=phone", ".key:visible", 2),
        ("runs?q=phone", "td:visible:text('live_payments'), td a:visible:text('live_payments')", 1),
        ("schedules", "td:visible:has-text('-01-01 09:00:00 JST')", 60),
        ("", "#tiles a", 7),
    ):
        await page.goto(site.url + path)
        await expect(page.locator(selector)).to_have_count(count)
        assert not await page.locator(f"html, {selector}").evaluate_all(is_cut), path
