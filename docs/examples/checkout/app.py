"""The HTTP service. Each of its processes is also a worker."""

import json
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

import asyncpg
from fastapi import Depends, FastAPI, Header, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse

from checkout.shop import TABLES, Order, Payments, Shipment
from checkout.workflows import checkout
from everystep import Engine, Handle, RunConflict, RunFinished, RunNotFound, StillRunning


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
    StillRunning: 202,
}


async def explain(request: Request, error: Exception) -> Response:
    return JSONResponse({"detail": str(error)}, STATUS_CODES[type(error)])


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
    """The warehouse's webhook. A repeated delivery is dropped."""
    await run.send("shipment", shipment, id=delivery_id)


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
