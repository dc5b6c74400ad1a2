"""A dashboard as people run it: over HTTP, behind a login, beside a worker process."""

import asyncio
import re
import socket
from contextlib import asynccontextmanager
from pathlib import Path

import uvicorn
from playwright.async_api import expect
from starlette.responses import PlainTextResponse, RedirectResponse
from support.ledger import Ledger
from support.workers import Workers, until

from everystep import Engine
from everystep.dashboard import create_app

expect.set_options(timeout=30_000)


class Site:
    def __init__(self, engine, workers, folder):
        self.engine = engine
        self.workers = workers
        self.ledger = Ledger(folder)
        self.url = ""
        self.signed_in = True
        self.replies_to_lose = 0
        self.posts = 0
        self.may_post = asyncio.Event()
        self.may_post.set()
        self.app = create_app(engine, authorize=self._authorize)

    def _authorize(self, request):
        return self.signed_in or RedirectResponse("/login", 303)

    async def __call__(self, scope, receive, send):
        if scope["method"] == "POST":
            self.posts += 1
            await self.may_post.wait()
            if self.replies_to_lose:
                self.replies_to_lose -= 1
                await self.app(scope, receive, lambda message: asyncio.sleep(0))
                return await PlainTextResponse("Bad gateway", 502)(scope, receive, send)
        await self.app(scope, receive, send)

    async def start(self, call, id, status):
        handle = await self.engine.start(call, id=id)
        await self.reach(id, status)
        return handle

    async def reach(self, id, status):
        async def has_status():
            return (await self.engine.handle(id).info(max_value=0)).status == status

        await until(has_status)

    def effects(self, id):
        return [what for run, what, _ in self.ledger.read() if run == id]


@asynccontextmanager
async def open_site(url, schema, folder, **worker_options):
    async with Engine(url, schema=schema, workflows=[]) as engine:
        options = {"url": url, "schema": schema, **worker_options}
        with (
            Workers("dashboard.dashboard_flows:LIVE", folder, **options) as workers,
            socket.create_server(("127.0.0.1", 0)) as listener,
        ):
            site = Site(engine, workers, folder)
            site.url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
            config = uvicorn.Config(site, log_config=None, lifespan="off", ws="none")
            server = uvicorn.Server(config)
            serving = asyncio.create_task(server.serve([listener]))
            try:
                await workers.start()
                yield site
            finally:
                server.should_exit = True
                await serving


def manuals_app(engine):
    """The manual's example of a login, as it is written."""
    manual = (Path(__file__).parents[2] / "docs/monitoring.md").read_text()
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], names := {"engine": engine})
    return names["app"]


def button(page, name):
    return page.get_by_role("button", name=name).first


async def follow(page, link):
    """Until its script has loaded, the new page shows a form as a page and not as a dialog."""
    async with page.expect_event("load"):
        await link.click()


async def submit(page, expecting=None):
    await page.locator("dialog footer button").dblclick()
    if expecting:
        await expect(page.locator("dialog output")).to_contain_text(expecting)
    else:
        await expect(page.locator("dialog")).to_be_hidden()
