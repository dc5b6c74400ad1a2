"""The shop's own data, and a stand-in for its payment provider."""

from dataclasses import dataclass

import asyncpg

TABLES = """
select pg_advisory_xact_lock(hashtext('shop'));  -- several processes may start at once
create schema if not exists shop;
create table if not exists shop.orders (
    id text primary key, cents integer not null, status text not null default 'placed',
    address text);
create table if not exists shop.charges (
    key text primary key, order_id text not null, cents integer not null,
    refunded boolean not null default false);
"""
CARD_LIMIT = 100_000


@dataclass
class Order:
    id: str
    cents: int
    address: str = ""


@dataclass
class Address:
    text: str


@dataclass
class Shipment:
    """What the warehouse reports. Without a tracking number, it could not ship."""

    tracking: str | None


class CardDeclined(Exception):
    pass


class Payments:
    """Like a real provider, it is outside our transactions, and charges once for each key."""

    def __init__(self, pool: asyncpg.Pool) -> None:
        self._pool = pool

    async def charge(self, order: Order, key: str) -> None:
        if order.cents > CARD_LIMIT:
            raise CardDeclined(order.id)
        insert = "insert into shop.charges values ($1, $2, $3) on conflict do nothing"
        await self._pool.execute(insert, key, order.id, order.cents)

    async def refund(self, order: Order) -> None:
        update = "update shop.charges set refunded = true where order_id = $1"
        await self._pool.execute(update, order.id)
