"""A password that a function gives anew for each connection."""

import asyncio
import inspect
import traceback
from collections.abc import Awaitable, Callable
from typing import Any

from everystep.store.failures import CannotConnect

Password = str | Callable[[], str | Awaitable[str]]

_WAIT_FOR_LOOP = 1.0


def check_password(password: object) -> None:
    if not (password is None or callable(password) or isinstance(revealed(password), str)):
        raise TypeError(f"password= takes text or a function, not {type(password).__name__}")


def revealed(secret: Any) -> Any:
    """What a pydantic `SecretStr` holds. Anything else is given back."""
    return secret.get_secret_value() if hasattr(secret, "get_secret_value") else secret


class PasswordSource:
    """An async function runs on the engine's loop, to which its clients belong.

    A plain one runs in a thread, since fetching a token may block.
    """

    def __init__(self, function: Callable[[], Any]) -> None:
        self._function = function
        self._loop = asyncio.get_running_loop()
        self._latest = ""
        self.error: Exception | None = None

    async def __call__(self) -> str:
        if asyncio.get_running_loop() is self._loop:
            return await self._ask()
        asked = asyncio.run_coroutine_threadsafe(self._ask(), self._loop)
        try:
            async with asyncio.timeout(_WAIT_FOR_LOOP):
                while not asked.done():
                    await asyncio.sleep(0.005)
        except TimeoutError:  # the lease must outlast a step that blocks the engine's loop
            return self._latest
        return self._latest if asked.cancelled() else asked.result()

    async def _ask(self) -> str:
        try:
            if inspect.iscoroutinefunction(self._function):
                given = self._function()
            else:
                given = await asyncio.to_thread(self._function)
            given = revealed(await given if inspect.isawaitable(given) else given)
        except Exception as error:
            self.error = error
            place = traceback.extract_tb(error.__traceback__)[-1]
            raise CannotConnect(  # without its message, which may quote a secret
                f"password= raised {type(error).__name__} at {place.filename}:{place.lineno}"
            ) from None
        if not isinstance(given, str):
            raise CannotConnect(f"password= must return text, not {type(given).__name__}")
        self._latest = given
        return given
