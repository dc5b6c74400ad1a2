"""`keygen` and `reencrypt`."""

import click

from everystep import Engine
from everystep.store.keys import ENVIRONMENT_VARIABLE, new_key
from everystep.store.rotation import Rotation
from everystep.tools.cli.exits import Exit
from everystep.tools.cli.options import json_option, with_client
from everystep.tools.cli.output import print_json, remark, say
from everystep.tools.presentation.text import counted, listed

_MAX_NAMED = 10


@click.command()
def keygen() -> None:
    """Print a new encryption key, for EVERYSTEP_ENCRYPTION_KEYS. It is stored nowhere."""
    say(new_key())


@click.command()
@click.option(
    "--lost",
    metavar="KEY_ID",
    multiple=True,
    help="Give up a key that is lost for good. Values that are under it stay unreadable.",
)
@json_option
@with_client
async def reencrypt(engine: Engine, lost: tuple[str, ...], as_json: bool) -> int:
    """Move every value to the first key in EVERYSTEP_ENCRYPTION_KEYS, clear ones too.

    Runs go on meanwhile. It is safe to kill and to repeat. When it succeeds, the other keys can be
    dropped.
    """
    done = await Rotation(engine.store.database, remark).run(lost)
    if as_json:
        print_json(done)
    else:
        say(f"Moved {counted(done.moved, 'value')} to the key {done.key}.")
        if done.unreadable:
            count = counted(sum(done.unreadable.values()), "value")
            whose = listed(list(done.unreadable), _MAX_NAMED)
            say(f"Left {count} that no key can read, changed or under a lost key: {whose}.")
        if done.still_used:
            say(
                f"A process has begun to write with the key {' and '.join(done.still_used)} again. "
                "Keep all keys, restart it with the newest first, and repeat this."
            )
        else:
            say(f"The schema needs no other key. Drop any others from {ENVIRONMENT_VARIABLE}.")
    return Exit.FAILED if done.still_used or done.unreadable else Exit.OK
