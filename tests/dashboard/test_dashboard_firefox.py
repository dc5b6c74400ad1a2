"""The dialogs in Firefox, which is driven through WebDriver BiDi."""

import asyncio
import itertools
import json
import re
from contextlib import asynccontextmanager, suppress

import aiohttp
import pytest
from dashboard.dashboard_flows import live_order, live_payments
from dashboard.dashboard_site import open_site
from support.programs import require
from support.workers import until

# Remote control turns off updates and telemetry. The rest would still reach for the network.
PREFERENCES = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.trr.mode": 5,
    "datareporting.policy.dataSubmissionEnabled": False,
    "toolkit.telemetry.enabled": False,
    "app.update.disabledForTesting": True,
    "dom.ipc.processPrelaunch.enabled": False,
}


class Firefox:
    def __init__(self, socket):
        self._socket = socket
        self._ids = itertools.count(1)
        self.tab = None

    async def call(self, method, **params):
        await self._socket.send_json({"id": next(self._ids), "method": method, "params": params})
        reply = await self._socket.receive_json()
        assert reply["type"] == "success", reply
        return reply["result"]

    async def evaluate(self, code):
        script = {"expression": f"JSON.stringify(({code}) ?? null)", "awaitPromise": False}
        reply = await self.call("script.evaluate", **script, target={"context": self.tab})
        return json.loads(reply["result"]["value"])

    async def go(self, url):
        await self.call("browsingContext.navigate", context=self.tab, url=url, wait="complete")

    async def shows(self, selector, text):
        has_text = f"document.querySelector({selector!r})?.textContent.includes({text!r})"

        async def is_shown():
            with suppress(AssertionError):  # Firefox refuses a script while it changes pages
                return await self.evaluate(f"{has_text} && !document.body.ariaBusy")

        await until(is_shown)

    async def _perform(self, kind, actions):
        source = {"type": kind, "id": kind, "actions": actions}
        await self.call("input.performActions", context=self.tab, actions=[source])

    async def click(self, selector, times=1):
        box = await self.evaluate(f"document.querySelector({selector!r}).getBoundingClientRect()")
        move = {"type": "pointerMove", "x": int(box["x"] + 8), "y": int(box["y"] + 8)}
        press = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        await self._perform("pointer", [move, *press * times])

    async def type(self, text):
        keys = [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")]
        await self._perform("key", keys)


@asynccontextmanager
async def firefox(folder):
    program = require("firefox-esr")
    folder.mkdir()
    lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in PREFERENCES.items())
    (folder / "user.js").write_text("".join(lines))
    with open(log := folder / "log", "wb") as output:
        process = await asyncio.create_subprocess_exec(
            *(program, "--headless", "--no-remote", "--profile", folder),
            *("--remote-debugging-port", "0"),
            env={"HOME": str(folder), "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1"},
            stdout=output,
            stderr=output,
        )
    try:
        address = await until(lambda: re.search(r"listening on (ws:\S+)\n", log.read_text()))
        async with aiohttp.ClientSession() as http, http.ws_connect(f"{address[1]}/session") as ws:
            browser = Firefox(ws)
            await browser.call("session.new", capabilities={})
            browser.tab = (await browser.call("browsingContext.getTree"))["contexts"][0]["context"]
            yield browser
    finally:
        process.terminate()
        await process.wait()


@pytest.mark.slow
async def test_dialogs_are_modal_and_act_once_in_firefox(database_url, schema, tmp_path):
    async with (
        firefox(tmp_path / "profile") as browser,
        open_site(database_url, schema, tmp_path) as site,
    ):
        handle = await site.start(live_payments(), "run", "blocked")
        await browser.go(f"{site.url}run?id=run")
        await browser.click("a[href*='answer=result']", times=2)
        await browser.shows("dialog:modal", "Record its result?")
        await browser.type("ch_1")
        await browser.click(".issue a")  # lands on the backdrop
        await browser.shows("dialog:modal", "Record its result?")
        site.replies_to_lose = 1
        await browser.click("dialog footer button", times=2)
        await browser.shows("dialog output", "may or may not have been done")
        await browser.click("dialog input:not([type])")
        await browser.type("\ue007")  # Enter
        await browser.shows("#notice", "The key was resolved.")

        await browser.click("a[href*='action=cancel']")
        await browser.shows("dialog:modal", "Cancel this run?")
        await browser.type("\ue00c")  # Escape
        await until(lambda: browser.evaluate("!document.querySelector('dialog').open"))
        info = await handle.info()
        assert (site.posts, len(info.waiting_on), info.cancelling) == (2, 1, False)
        assert sorted(site.effects("run")) == ["fee", "rent"]
        await repair(browser, site)


async def repair(browser, site):
    """A rewind, a rewind of a list, a delete and a delete of a list, each after a lost reply."""

    async def send_twice(selector, text):
        site.replies_to_lose = 1
        await browser.click("dialog footer button", times=2)
        await browser.shows("dialog output", "may or may not have been done")
        await browser.click("dialog h2")  # or the next click would count as a third
        await browser.click("dialog footer button", times=2)
        await browser.shows(selector, text)

    for id in "order-1", "order-2", "order-3":
        await site.start(live_order(), id, "done")
    await browser.go(f"{site.url}key?id=order-1&key=quote")
    await browser.click("a[href*='action=rewind']", times=2)
    await browser.shows("dialog:modal", "2 keys would run again")
    await send_twice("#notice", "The run was rewound.")
    await site.reach("order-1", "done")

    await browser.go(f"{site.url}runs?q=order-")
    await browser.click("a[href*='verb=rewind']", times=2)
    await browser.shows("dialog:modal", "Rewind to which key?")
    await browser.type("quote\ue007")
    await browser.shows("dialog:modal", "Rewind 3 runs to quote?")
    await send_twice(".outcome", "Skipped 3 rewound")
    for id in "order-1", "order-2", "order-3":
        await site.reach(id, "done")
        assert site.effects(id) == ["charge", *["quote", "mail"] * 2]

    await browser.go(f"{site.url}run?id=order-1")
    await browser.click("a[href*='action=delete']", times=2)
    await browser.shows("dialog:modal", "Delete this run?")
    await send_twice("#notice", "The run was deleted.")
    await browser.go(f"{site.url}runs?q=order-")
    await browser.click("a[href*='verb=delete']", times=2)
    await browser.shows("dialog:modal", "Delete 2 runs?")
    await send_twice("#total", "0 runs")
