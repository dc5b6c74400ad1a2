"""Tools that run at most once or in a transaction, and end in an error that the model is told."""

import asyncio
from functools import partial

import pytest
from agents_kit import asks, finish
from mcp.server.mcpserver import MCPServer
from pydantic import TypeAdapter
from pydantic_ai import (
    ApprovalRequired,
    CallDeferred,
    FunctionToolset,
    ModelRetry,
    Tool,
    ToolFailed,
)
from pydantic_ai.capabilities import HandleDeferredToolCalls
from pydantic_ai.mcp import MCPToolset
from pydantic_ai.toolsets import DynamicToolset
from scripted import durable, scripted
from sqlalchemy import text
from sqlalchemy.ext.asyncio import async_sessionmaker, create_async_engine
from support.sql import fetchval

from everystep import RunBlocked, context, step
from everystep.store.url import connect_options
from everystep.testing import Sandbox

TWICE = [("pay", {"n": 1})], [("pay", {"n": 2})]


async def hang(n: int) -> str:
    await asyncio.Event().wait()


async def lose_the_reply(n: int) -> str:
    try:
        raise ConnectionResetError
    except OSError:
        raise ModelRetry("try again") from None


def mcp_toolset():
    server = MCPServer("bank")
    server.tool(name="pay")(hang)

    toolset = MCPToolset(server, id="bank")
    toolset.client.call_tool = partial(toolset.client.call_tool, timeout=0.01)
    return toolset


@pytest.mark.parametrize(
    "toolset",
    [
        lambda: FunctionToolset([Tool(hang, name="pay", timeout=0.01)], id="bank"),
        lambda: FunctionToolset([Tool(hang, name="pay")], id="bank", timeout=0.01),
        lambda: FunctionToolset([Tool(lose_the_reply, name="pay")], id="bank"),
        lambda: DynamicToolset(
            lambda ctx: FunctionToolset([Tool(hang, name="pay", timeout=0.01)]), id="bank"
        ),
        mcp_toolset,
    ],
    ids=["tool's timeout", "toolset's timeout", "lost reply", "dynamic", "mcp"],
)
async def test_a_once_tool_in_doubt_blocks_and_the_model_is_not_told_to_retry(sandbox, toolset):
    asked = []
    model = scripted(TWICE[0], asked=asked)
    agent = durable(model, toolsets=[toolset()], tool_options={"pay": {"once": True}})
    handle = await sandbox.start(asks(agent)())
    await sandbox.advance(60)
    assert asked == [0]
    with pytest.raises(RunBlocked, match=r"bot\.bank\.pay' runs at most once"):
        await handle.result()
    await handle.resolve("bot.bank.pay", result="paid")
    await sandbox.advance(60)
    assert await handle.result() == "Done: paid"


async def test_a_once_tool_that_surely_failed_may_ask_for_a_retry(sandbox):
    @step(once=True)
    async def pay(n: int) -> str:
        if n == 1:
            raise ModelRetry("larger") from ConnectionRefusedError()
        return "paid"

    agent = durable(scripted(*TWICE), pay)
    assert (await finish(sandbox, asks(agent)()))[1] == "Done: larger paid"


@pytest.fixture(params=["asyncpg", "session"])
async def bank(request, database_url):
    """A sandbox with a table `ledger`, whose steps get one of the two kinds of `db`."""
    engine = create_async_engine(
        "postgresql+asyncpg://", connect_args=connect_options(database_url)
    )
    session = async_sessionmaker(engine) if request.param == "session" else None
    async with Sandbox(url=database_url, session=session) as sandbox:
        sandbox.resources = table = f"{sandbox.schema}.ledger"
        await fetchval(database_url, f"create table {table} (n integer primary key)")
        try:
            yield sandbox
        finally:
            await fetchval(database_url, f"drop table {table}")
    await engine.dispose()


async def execute(statement):
    here = context.current()
    statement = statement.format(ledger=here.resources)
    await here.db.execute(text(statement) if hasattr(here.db, "commit") else statement)


async def ledger(bank, database_url):
    return await fetchval(database_url, f"select array_agg(n order by n) from {bank.resources}")


@pytest.mark.parametrize(
    "ending", ["retry", "failed", "invalid", "approval", "deferred", "sql error"]
)
async def test_a_transactional_tool_commits_only_if_it_returns(bank, database_url, ending):
    @step(transaction=True)
    async def pay(n: int) -> str:
        await execute(f"insert into {{ledger}} values ({n})")
        if n == 2:
            return "paid"
        if hasattr(db := context.current().db, "commit"):
            await db.commit()
        if ending == "invalid":
            TypeAdapter(int).validate_python("one")
        if ending == "sql error":
            with pytest.raises(Exception, match="duplicate key"):
                await execute("insert into {ledger} values (1)")
        errors = {"failed": ToolFailed("no"), "approval": ApprovalRequired()}
        raise (errors | {"deferred": CallDeferred()}).get(ending, ModelRetry("larger"))

    def decline(ctx, requests):
        return requests.build_results(
            approvals={each.tool_call_id: False for each in requests.approvals},
            calls={each.tool_call_id: "no" for each in requests.calls},
        )

    agent = durable(scripted(*TWICE), pay, capabilities=[HandleDeferredToolCalls(decline)])
    assert (await finish(bank, asks(agent)()))[1].endswith("paid")
    assert await ledger(bank, database_url) == [2]


@pytest.mark.parametrize("in_a_query", [False, True])
async def test_a_transactional_tool_that_times_out_commits_nothing(bank, database_url, in_a_query):
    calls = []

    @step(transaction=True)
    async def pay(n: int) -> str:
        calls.append(n)
        await execute("insert into {ledger} values (1)")
        await (execute("select pg_sleep(20)") if in_a_query else hang(n))

    agent = durable(scripted(TWICE[0]), Tool(pay, timeout=0.2))
    assert (await finish(bank, asks(agent)()))[1] == "Done: Timed out after 0.2 seconds."
    assert (calls, await ledger(bank, database_url)) == ([1], None)


@pytest.mark.parametrize("bank", ["asyncpg"], indirect=True)
async def test_a_transactional_tool_may_choose_its_isolation_level(bank):
    @step(transaction=True)
    async def pay(n: int) -> str:
        await execute("set transaction isolation level repeatable read")
        return await context.current().db.fetchval("show transaction_isolation")

    agent = durable(scripted(TWICE[0]), pay)
    assert (await finish(bank, asks(agent)()))[1] == "Done: repeatable read"
