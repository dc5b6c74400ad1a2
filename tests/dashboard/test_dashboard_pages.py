import asyncio
import html
import re
from datetime import timedelta

import pytest
from dashboard.dashboard_flows import (
    MARKUP,
    MARKUP_AS_SHOWN,
    dash_bad_undo,
    dash_checkout,
    dash_echo,
    dash_listener,
    dash_loop,
    dash_markup,
    dash_outage,
    dash_trip,
)
from support.sql import execute

from everystep import RunCancelled
from everystep.tools.dashboard import listing
from everystep.tools.dashboard.gantt import Gantt


def links(response, pattern='(?:href|src)="([^"]*)"'):
    return [response.url.join(html.unescape(each)) for each in re.findall(pattern, response.text)]


async def form_of(client, page, action):
    """Where the first dialog of this action posts to."""
    dialog = await client.get(links(page, f'href="(confirm[^"]*action={action})"')[0])
    return links(dialog, 'method="post" action="(.*?)"')[0]


def run_ids(response):
    return [url.params["id"] for url in links(response) if url.path.endswith("/run")]


@pytest.mark.slow
async def test_every_link_works_under_a_prefix_and_shows_markup_as_text(client, sandbox, settled):
    await settled(dash_markup(MARKUP), id=MARKUP)
    await settled(dash_checkout(), id=f"{MARKUP}\nblocked")
    await sandbox.start_by_name(MARKUP)
    await sandbox.schedule(MARKUP, dash_echo(1), cron="0 3 1 1 *")
    first = await client.get("http://app.test/ops/flows")
    assert MARKUP_AS_SHOWN in html.unescape(first.text)
    seen, left = set(), [first.url]
    while left:
        if (url := left.pop()) not in seen:
            seen.add(url)
            assert str(url).startswith("http://app.test/ops/flows/"), url
            response = await client.get(url)
            assert response.status_code == 200, url
            assert not re.search("<img src=x|\x1b|\u202e", response.text), url
            left += [each for each in links(response) if "to" not in each.params]  # one a minute
    pages = {url.path.split("/")[-1] for url in seen}
    assert {"runs", "run", "key", "confirm", "schedules", "live.js"} <= pages


async def test_any_id_can_be_found_opened_and_steered(client, settled):
    for id in "a/b", "..", ".", "/x//../y/", "a?b=c&id=d", "a#b", "100%", "%2F", " a+b ", "a\r\nü":
        handle = await settled(dash_listener(), id=id)
        page = await client.get(links(await client.get("runs"), 'class="id" href="(.*?)"')[0])
        assert (page.status_code, page.url.params["id"]) == (200, id)
        await client.post(await form_of(client, page, "cancel"), data={"force": "on"})
        assert (await handle.info()).status == "cancelled"


async def test_the_overview_leads_with_what_needs_a_person(client, sandbox, settled):
    assert "Nothing needs a person" in (await client.get("")).text
    await settled(dash_checkout(), id="stuck")
    await sandbox.start_by_name("nobody_knows_this")
    attention = (await client.get("")).text.partition('id="tiles"')[0]
    assert all(word in attention for word in ("stuck", "at most once", "nobody_knows_this"))


async def test_runs_are_filtered_searched_and_paged(client, sandbox, settled):
    await settled(dash_outage(), id="broken")
    await sandbox.advance(7200)
    for number in range(55):
        await sandbox.start(dash_echo(number), id=f"echo-{number:02}", delay=3600)
    for query in "status=failed", "workflow=dash_outage", "q=bro", "to=1h":
        assert run_ids(await client.get(f"runs?{query}")) == ["broken"]
    assert (await client.get("runs?q=broken&go=1")).url.path == "/ops/flows/run"
    first = await client.get("runs?from=1h")
    second = await client.get(links(first, 'rel="next" href="(.*?)"')[0])
    assert run_ids(first) + run_ids(second) == [f"echo-{n:02}" for n in reversed(range(55))]


async def test_a_long_run_opens_at_its_latest_keys(client, settled):
    await settled(dash_loop(120))
    page = await client.get("run?id=run")
    assert "21 to 120 of 120" in page.text
    assert "1 to 100 of 120" in (await client.get(links(page, 'rel="prev" href="(.*?)"')[0])).text


async def test_a_large_value_is_on_a_page_of_its_own(client, settled):
    await settled(dash_echo(large := "x" * 50_000))
    page = await client.get("run?id=run")
    assert len(page.text) < len(large)
    wholes = links(page, 'href="(.*?)">Show it')
    assert [large in (await client.get(url)).text for url in wholes] == [True] * 3


async def test_branches_lie_together_and_a_long_park_is_folded(sandbox, settled):
    handle = await settled(dash_trip())
    await sandbox.advance(timedelta(days=3))
    gantt = Gantt(await handle.timeline())
    keys = [row.entry.key for row in gantt.rows]
    assert keys[:5] == ["book.0.flight", "book.0.seats", "book.1.hotel", "hold", "pay"]
    assert sorted(keys[5:]) == ["book.0.flight.undo", "book.1.hotel.undo"]
    [park] = [fold for fold in gantt.folds if fold.seconds > 86400]
    assert (park.kind, park.width < 30) == ("parked", True)
    assert all(0 <= bar.x < bar.x + bar.width < 100.1 for row in gantt.rows for bar in row.bars)


async def test_a_failed_run_is_resumed(client, sandbox, settled):
    handle = await settled(dash_outage())
    sandbox.resources = "up"
    await client.post(await form_of(client, await client.get("run?id=run"), "resume"))
    assert await handle.result() is None


async def test_a_failed_undo_can_be_resumed_or_resolved(client, sandbox, settled):
    handle = await settled(dash_bad_undo())
    await sandbox.advance(3600)
    page = await client.get("run?id=run")
    assert all(words in page.text for words in ("8 attempts", "action=resume", "in fail_unless_up"))
    await client.post(await form_of(client, page, "resolve"))
    with pytest.raises(ValueError, match="no"):
        await handle.result()


async def test_a_run_that_was_undone_offers_no_resume_and_refuses_one(client, sandbox, settled):
    await settled(dash_trip())
    await sandbox.advance(timedelta(days=3))
    assert "action=resume" not in (await client.get("run?id=run")).text
    refused = await client.post("resume?id=run")
    assert (refused.status_code, "cannot be resumed" in refused.text) == (409, True)


@pytest.mark.parametrize(
    ("form", "status", "shown"),
    [
        ({"answer": "result", "value": '{"id": 7}'}, "done", "{'id': 7}"),
        ({"answer": "error", "error": "declined"}, "failed", "declined"),
        ({"answer": "retry"}, "done", "'charged'"),
    ],
)
async def test_a_key_is_resolved_in_each_way(client, sandbox, settled, form, status, shown):
    handle = await settled(dash_checkout())
    sandbox.resources = "up"
    await client.post("resolve?id=run&key=charge", data=form)
    await sandbox.advance(3600)
    assert (await handle.info()).status == status
    assert shown in html.unescape((await client.get("key?id=run&key=charge")).text)


async def test_a_reason_and_a_status_of_a_newer_release_are_shown(client, sandbox, settled):
    await settled(dash_checkout())
    for change, word in (
        ("reason = 'quota'", "Blocked: quota"),
        ("status = 'dormant', reason = null, block = null", "Dormant"),
    ):
        await execute(sandbox.url, f"update {sandbox.schema}.runs set {change}")
        assert word in (await client.get("run?id=run")).text
        assert [(await client.get(path)).status_code for path in ("", "runs")] == [200, 200]


async def test_a_total_stops_at_a_bound_until_all_is_asked_for(client, sandbox, monkeypatch):
    monkeypatch.setattr(listing, "_COUNTED_UP_TO", 55)
    await asyncio.gather(*(sandbox.start_by_name("any") for _ in range(60)))
    page = await client.get("runs")
    assert "at least 55 runs" in page.text
    assert ">60 runs" in (await client.get(links(page, 'href="([^"]*)">Count')[0])).text


async def test_a_mistake_gets_a_page_that_says_what_is_wrong(client, settled):
    handle = await settled(dash_checkout())
    for path, form, status, words in [
        ("run?id=absent", None, 404, "no run with the id"),
        ("run", None, 400, "must not be empty"),
        ("run?id=%00", None, 400, "NUL"),
        ("run?id=run&offset=99999999999", None, 400, "offset"),
        ("key?id=run&key=absent", None, 404, "nothing under the key"),
        ("key?id=run&key=%00", None, 400, "NUL"),
        ("runs?status=stuck", None, 400, "not a status"),
        ("runs?after=x&at=noon", None, 400, "noon"),
        ("runs?from=noon", None, 400, "is not like"),
        ("runs?by=luck", None, 400, "started or ended"),
        ("download?id=run&part=all", None, 400, "not a part"),
        ("confirm?id=run&action=resume", None, 409, "cannot be resumed"),
        ("confirm?id=run&action=send&event=gone", None, 409, "no longer waits"),
        ("?window=1y", None, 400, "not a span"),
        ("send?id=run", {"event": "e", "value": "{"}, 400, "not JSON"),
        ("send?id=run", {"event": "", "value": "1"}, 400, "must not be empty"),
        ("resolve?id=run&key=charge", {}, 400, "the answer must be"),
        ("resolve?id=run&key=other", {"answer": "retry"}, 409, "not blocked at"),
    ]:
        response = await client.request("GET" if form is None else "POST", path, data=form)
        assert (response.status_code, words in response.text) == (status, True), path
    assert (await handle.info()).status == "blocked"


async def test_a_list_is_acted_on_without_a_script_too(client, settled):
    handle = await settled(dash_listener())
    dialog = (await client.get("confirm?action=bulk&verb=cancel&status=parked")).text
    address = html.unescape(re.search(r'method="post" action="(.*?)"', dialog)[1])
    batches = dict(re.findall(r'name="(batch\.\d+)" value="(.*?)"', dialog))
    assert (await client.post(address, data={"batch.1": "damaged"})).status_code == 400
    assert "Cancelled 1 of 1 run." in (await client.post(address, data=batches)).text
    with pytest.raises(RunCancelled):
        await handle.result()
