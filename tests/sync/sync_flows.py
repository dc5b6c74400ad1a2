from dataclasses import dataclass

from everystep import context, receive, step, workflow


@dataclass
class Order:
    number: int


@workflow
async def echo(value):
    return value


@workflow
async def listen():
    context.current().publish("listening")
    word = await receive("word")
    context.current().publish(word)
    return word


@step
def refuse():
    raise LookupError("no such order")


@workflow
async def fail():
    await refuse()


WORKFLOWS = [echo, listen, fail]
