"""The `everystep` command. Each subcommand is imported on use, so that `--help` is quick."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from importlib import import_module
from typing import Any

import click

from everystep.errors import EverystepError
from everystep.tools.cli.exits import MEANINGS, Exit, Problem, code_for

# The heading, then each command's name, module and summary.
_SECTIONS = {
    "Serve": {
        "demo": ("demo", "Watch a trip booking survive two killed workers."),
        "worker": ("worker", "Serve the workflows of some modules."),
        "check": ("check", "Find mistakes in workflows, and live runs that a deploy would block."),
        "migrate": ("upkeep", "Create or upgrade the schema."),
        "distribute": ("upkeep", "Spread the schema over a Citus cluster."),
        "keygen": ("encryption", "Print a new encryption key."),
        "reencrypt": ("encryption", "Move every stored value to the newest encryption key."),
        "bench": ("bench", "Measure the engine on your database."),
    },
    "Read": {
        "list": ("reading", "List runs, newest first."),
        "show": ("show", "Show one run, step by step."),
        "get": ("talking", "Print a value that a run has set."),
        "watch": ("following", "Follow a run's progress until it ends."),
        "workers": ("reading", "List the live workers."),
        "queues": ("capacity", "List the queues, with their workers and runs."),
        "limits": ("capacity", "List the limits, with what holds and awaits each."),
        "schedules": ("reading", "List the schedules."),
        "dashboard": ("dashboard", "Serve the web dashboard."),
    },
    "Steer": {
        "start": ("following", "Start a run."),
        "send": ("steering", "Send an event to a run."),
        "deliver": ("talking", "Send an event to a unique run, starting it if need be."),
        "ask": ("talking", "Ask a run, and print its answer."),
        "cancel": ("steering", "Cancel a run, or all that match."),
        "resume": ("steering", "Try blocked or failed runs again."),
        "rewind": ("rewinding", "Run a run again from one of its keys, or all that match."),
        "resolve": ("steering", "Give the outcome of the step that a run is blocked at."),
        "set-limit": ("capacity", "Change or pause a named limit."),
        "pause-schedule": ("scheduling", "Start no more ticks of a schedule."),
        "resume-schedule": ("scheduling", "Let a paused schedule go on."),
        "trigger": ("scheduling", "Start one extra run of a schedule now."),
        "backfill": ("scheduling", "Start the past ticks of a schedule that never ran."),
        "delete": ("steering", "Delete an ended run, or all that match."),
        "purge": ("upkeep", "Delete runs that ended long ago."),
    },
}
_COMMANDS = {name: entry for section in _SECTIONS.values() for name, entry in section.items()}


@contextmanager
def _without_tracebacks() -> Iterator[None]:
    try:
        yield
    except click.exceptions.NoArgsIsHelpError:
        raise
    except click.UsageError as error:
        hint = f" (see `{error.ctx.command_path} --help`)" if error.ctx else ""
        raise Problem(error.format_message() + hint) from None
    except BrokenPipeError:
        # Python flushes once more on its way out, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(Exit.PIPE_CLOSED)
    except KeyboardInterrupt:
        sys.exit(Exit.INTERRUPTED)
    except (EverystepError, ValueError) as error:
        raise Problem(str(error), code_for(error)) from None


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _COMMANDS:
            module = import_module(f"{__name__}.{_COMMANDS[cmd_name][0]}")
            commands = (each for each in vars(module).values() if isinstance(each, click.Command))
            return next(each for each in commands if each.name == cmd_name)
        if ctx.resilient_parsing:
            return None
        guess = "".join(f" Try {each!r}." for each in get_close_matches(cmd_name, _COMMANDS, 1))
        ctx.fail(f"No such command {cmd_name!r}.{guess}")

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, section in _SECTIONS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(15), entry[1]) for name, entry in section.items()])
        with formatter.section("Exit status"):
            formatter.write_dl([(str(code.value), text) for code, text in MEANINGS.items()])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and args[0].partition("=")[0] in ("--url", "--schema", "--json"):
            option = args[0].partition("=")[0]
            raise Problem(f"{option} goes after the command, as in `everystep list {option} ...`")
        with _without_tracebacks():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _without_tracebacks():
            return super().invoke(ctx)


@click.group(
    "everystep",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="everystep")
def main() -> None:
    """Durable workflows for asyncio, on Postgres alone.

    Name the database with --url after the command, or with EVERYSTEP_URL.
    """
    from everystep.tools.cli import logs

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logs.configure("console", "warning")
