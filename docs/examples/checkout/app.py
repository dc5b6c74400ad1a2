"""The HTTP service. Each of its processes is also a worker."""

import json
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta
from typing import Annotated, Any

import asyncpg
from fastapi import Depends, FastAPI, Header, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse

from checkout.shop import TABLES, Address, Order, Payments, Shipment
from checkout.workflows import BadAddress, checkout
from everystep import (
    Engine,
    Handle,
    NotAnswering,
    RunConflict,
    RunFinished,
    RunNotFound,
    StillRunning,
)


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    url = os.environ["EVERYSTEP_URL"]
    async with asyncpg.create_pool(url, min_size=1) as pool:
        await pool.execute(TABLES)
        async with Engine(url, workflows=[checkout], resources=Payments(pool)) as engine:
            app.state.pool, app.state.engine = pool, engine
            yield


app = FastAPI(lifespan=lifespan)
STATUS_CODES: dict[type[Exception], int] = {
    RunNotFound: 404,
    RunConflict: 409,
    RunFinished: 409,
    NotAnswering: 409,
    BadAddress: 422,
    StillRunning: 202,
}


async def explain(request: Request, error: Exception) -> Response:
    code = next(code for kind, code in STATUS_CODES.items() if isinstance(error, kind))
    return JSONResponse({"detail": str(error)}, code)


for kind in STATUS_CODES:
    app.add_exception_handler(kind, explain)


async def find_run(id: str) -> Handle[str]:
    engine: Engine = app.state.engine
    return engine.handle(f"order-{id}")


Run = Annotated[Handle[str], Depends(find_run)]


@app.post("/orders", status_code=202)
async def place(order: Order) -> None:
    """The order and its run commit together. A client may safely repeat the request."""
    async with app.state.pool.acquire() as db, db.transaction():
        insert = "insert into shop.orders values ($1, $2) on conflict do nothing"
        await db.execute(insert, order.id, order.cents)
        await app.state.engine.start(checkout(order), id=f"order-{order.id}", tx=db)


@app.post("/orders/{id}/shipment", status_code=202)
async def report(run: Run, shipment: Shipment, delivery_id: Annotated[str, Header()]) -> None:
    """The warehouse's webhook. A repeat is dropped, and one that beats its order is held for it."""
    await run.send("shipment", shipment, id=delivery_id, hold=timedelta(hours=1))


@app.put("/orders/{id}/address")
async def change_address(run: Run, address: Address) -> str:
    """The run itself decides, so this either comes before the shipment or is refused."""
    verified: str = await run.ask("address", address, timeout=10)
    return verified


@app.get("/orders/{id}")
async def status(run: Run) -> dict[str, Any]:
    """The status page. It reads the run's state, and wakes nothing."""
    return {"status": await run.get("status", "placed"), "address": await run.get("address")}


@app.get("/orders/{id}/progress")
async def progress(run: Run, last_event_id: Annotated[int, Header()] = 0) -> StreamingResponse:
    """Server-sent events. A browser that reconnects, to any process, misses none."""
    await run.info()  # a 404 has to come before the stream begins
    news = run.watch(after=last_event_id)
    events = (f"id: {each.seq}\ndata: {json.dumps(each.value)}\n\n" async for each in news)
    return StreamingResponse(events, media_type="text/event-stream")


@app.get("/orders/{id}/result")
async def result(run: Run) -> str:
    """Waits for the end. Neither the timeout nor a client that hangs up affects the run."""
    return await run.result(timeout=25)


@app.get("/ready")
async def ready() -> Response:
    return Response(status_code=200 if app.state.engine.healthy else 503)
