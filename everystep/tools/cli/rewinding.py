"""`rewind`."""

from datetime import datetime
from functools import partial

import click

from everystep import Engine
from everystep.client.rewinds import NoSuchKey
from everystep.model.policies import seconds
from everystep.tools.bulk.verbs import Rewind
from everystep.tools.cli.bulk import FILTERS_HELP, Target, with_target
from everystep.tools.cli.exits import Exit, Problem
from everystep.tools.cli.inputs import Moment
from everystep.tools.cli.output import confirm, remark, say
from everystep.tools.presentation.bulk import NO_KEY, REWOUND_BEFORE
from everystep.tools.presentation.text import counted, listed, stamp


def _at_most_one(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> str | None:
    if len(given) > 1:
        raise click.UsageError("give one ID and one KEY. For many runs, use filters in place of ID")
    return given[0] if given else None


@click.command(epilog=FILTERS_HELP)
@click.argument("id", metavar="[ID]", nargs=-1, callback=_at_most_one)
@click.argument("key")
@click.option("--into", metavar="ID", help="Rewind a copy with this id, and not the run itself.")
@click.option(
    "--repeat",
    metavar="KEY",
    multiple=True,
    help="A once step, a transactional step or an undo that may run again. * matches anything.",
)
@click.option(
    "--rewound-before",
    type=Moment(needs_unit=True),
    help="With filters: also take runs that were last rewound to KEY before this time.",
)
@with_target()
def rewind(
    target: Target,
    key: str,
    into: str | None,
    repeat: tuple[str, ...],
    rewound_before: float | datetime | None,
) -> Exit | None:
    """Set aside KEY and all that was recorded after it, and go on from there with today's code.

    Filters pass over cancelled runs unless --status names them. They skip runs that have no KEY,
    and runs that have been rewound to it already.

    \b
      everystep rewind order-7 price
      everystep rewind price --workflow order --ended-within 2h --dry-run
    """
    if not key:
        raise click.UsageError("KEY must not be empty")
    if isinstance(rewound_before, float | int):
        rewound_before = seconds(rewound_before, "--rewound-before")
    if target.id is not None:
        if rewound_before is not None:
            raise click.UsageError("--rewound-before goes with --all or filters, and not an ID")
        return target.run(partial(_rewind_one, target, target.id, key, into, repeat))
    if into is not None:
        raise click.UsageError("--into names one copy, so it goes with an ID")
    return _rewind_many(target, Rewind(key, repeat, rewound_before, target.dry_run))


async def _rewind_one(
    target: Target, id: str, key: str, into: str | None, repeat: tuple[str, ...], engine: Engine
) -> None:
    handle = engine.handle(id)
    try:
        if target.dry_run:
            keys = await handle.rewind(key, into=into, repeat=repeat, dry_run=True)
            for each in () if target.as_json else keys:
                say(each)
            sentence = f"Would run {counted(len(keys), 'key')} of {id} again."
            return confirm(target.as_json, sentence, matching=[id], keys={id: keys}, refused={})
        await handle.rewind(key, into=into, repeat=repeat)
    except NoSuchKey as error:
        raise Problem(str(error), Exit.NOT_FOUND) from None
    sentence = f"Rewound {id} to {key}{f', as the copy {into}' if into else ''}."
    confirm(target.as_json, sentence, rewound=[into or id], refused={})


def _rewind_many(target: Target, action: Rewind) -> Exit:
    runs = target.select(action)
    report = target.apply(action, runs)
    reasons = [*report.skipped.values()]
    if runs and reasons.count(NO_KEY) == len(runs):
        raise Problem(f"no run that matches has that key: {action.missed}", Exit.NOT_FOUND)
    for id, keys in () if target.as_json else action.keys.items():
        say(f"{id}: {listed(keys)}")
    more = {"keys": action.keys} if target.dry_run else {}
    status = target.tell(action, report, len(runs), skipped=report.skipped, **more)
    if REWOUND_BEFORE in reasons:
        now = stamp(target.run(lambda engine: engine.store.now()), "%Y-%m-%dT%H:%M:%S.%f")
        remark(f"To rewind those once more, as for a new fix, add --rewound-before {now}")
    return status
