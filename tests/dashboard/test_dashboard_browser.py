import pytest
from dashboard_flows import MARKUP, MARKUP_AS_SHOWN, dash_checkout, dash_listener, dash_markup
from playwright.async_api import async_playwright, expect
from support.programs import require

expect.set_options(timeout=30_000)


@pytest.fixture
async def page(standalone):
    """A tab in headless Chromium. A script's error or a breach of the policy fails the test."""
    program, problems = require("chromium"), []

    def note(message):
        if message.type == "error" and "status of 400" not in message.text:
            problems.append(message.text)

    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program)
        tab = await browser.new_page()
        tab.on("console", note)
        tab.on("pageerror", lambda error: problems.append(error))
        yield tab
        await browser.close()
    assert problems == []


async def test_an_operator_finds_a_blocked_run_resolves_it_and_sees_it_finish(
    page, standalone, sandbox, settled
):
    handle = await settled(dash_checkout(), id="orders/../17?a#b%")
    await page.goto(standalone)
    await page.locator("#attention").get_by_role("link", name=handle.id).click()
    await expect(page.locator("#why-blocked")).to_contain_text("runs at most once")

    result, record = page.get_by_label("Its result"), page.get_by_text("Record the result")
    await result.fill("ch_123")
    await record.click()
    await expect(page.locator("output:visible")).to_contain_text("not JSON")
    await result.fill('"ch_123"')
    await record.click()
    await expect(page.locator("#notice")).to_have_text("The key was resolved.")
    await expect(page.locator("#status")).to_have_text("parked")

    await page.locator("summary", has_text="charge").click()
    await sandbox.advance(3600)
    await expect(page.locator("#status")).to_have_text("done")
    await expect(page.locator("details[open]")).to_contain_text("'ch_123'")
    assert await handle.result() == "ch_123"


async def test_markup_shows_as_text_and_typing_survives_a_refresh(
    page, standalone, sandbox, settled
):
    await settled(dash_markup(MARKUP), id=MARKUP)
    await page.goto(standalone)
    await page.get_by_role("searchbox").fill("<img")
    await page.keyboard.press("Enter")
    await page.get_by_role("link", name=MARKUP_AS_SHOWN, exact=True).click()
    for place in "h1", "#why-failed .traceback", ".key >> nth=0", "#values":
        await expect(page.locator(place)).to_contain_text(MARKUP_AS_SHOWN)
    await expect(page.locator("main img")).to_have_count(0)

    handle = await settled(dash_listener(), id="listener")
    await page.get_by_role("searchbox").fill("listener")
    await page.keyboard.press("Enter")
    await page.get_by_role("button", name="Send an event").click()
    await page.get_by_label("Value, as JSON").fill('{"by": ')
    await sandbox.advance(7200)
    await expect(page.locator("#facts")).to_contain_text("2 h ago")
    await page.keyboard.type('"finance"}')
    await page.get_by_role("button", name="Send", exact=True).click()
    await expect(page.locator("#status")).to_have_text("done")
    assert await handle.result() == {"by": "finance"}
