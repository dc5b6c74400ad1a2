"""The tools. They are ordinary steps, whichever framework calls them."""

from everystep import Retry, step


@step(retry=Retry(3, on=ConnectionError))
async def look_up(order: str) -> str:
    """Find out what happened to an order."""
    return f"{order} arrived broken"


@step(once=True)  # if a crash hides its outcome, the run blocks and nobody is paid twice
async def refund(order: str) -> str:
    """Pay an order back."""
    return f"refunded {order}"
