"""`check`."""

import asyncio
import os
import sys
from contextlib import ExitStack, redirect_stdout
from typing import Any

import click
import msgspec

from everystep import DefinitionError, Engine, source
from everystep.source import Finding
from everystep.tools.check import Group, check_live
from everystep.tools.cli import loading
from everystep.tools.cli.exits import Exit
from everystep.tools.cli.options import client, database_options, json_option
from everystep.tools.cli.output import print_json, remark, say
from everystep.tools.lint import findings
from everystep.tools.presentation.text import counted

# What each verdict says, and whether it is a warning or an error.
_VERDICTS = {
    "blocks": ("would block", "error"),
    "uncertain": ("may block", "warning"),
    "unserved": ("would not be served", "warning"),
    "needs_operator": ("would wait for resolve or resume", None),
    "goes_on": ("would go on", None),
}
_RULES = "\b\n" + "\n".join(f"{code}  {rule}" for code, rule in source.RULES.items())


@click.command(epilog=_RULES)
@click.argument("modules", nargs=-1, required=True, metavar="MODULE...")
@click.option("--live", is_flag=True, help="Also replay the unfinished runs against this code.")
@click.option("--strict", is_flag=True, help="Exit with 1 on warnings too.")
@json_option
@database_options
def check(
    modules: tuple[str, ...], live: bool, strict: bool, as_json: bool, url: str | None, schema: str
) -> None:
    """Find mistakes in the workflows that importing each MODULE defines.

    MODULE is as for `worker`, but :ENGINE is ignored. The exit status is 1 on an error (ES1xx).
    To silence a finding, end its line with `# everystep: ignore[CODE]`.

    Only --live needs a database. It executes and writes nothing. A run that would block is an
    error; one that may block, or whose workflow is gone, is a warning.
    """
    engine = client(url, schema) if live else None
    groups: list[Group] | None = None
    with redirect_stdout(sys.stderr):  # modules and bodies may print
        findings, whole = _findings(modules, url)
        try:
            groups = asyncio.run(_replay(engine)) if engine and whole else None
        except DefinitionError as error:
            findings += _carried_by(error)
    findings = [_from_here(each) for each in sorted(set(findings))]

    if as_json:
        print_json({"findings": findings, "live": groups})
    else:
        _report(findings, groups)
    if live and groups is None:
        remark("No run was replayed, since a worker would refuse this code.")
    severities: set[str | None] = {each.severity for each in findings}
    severities |= {_VERDICTS[group.verdict][1] for group in groups or ()}
    if "error" in severities or (strict and "warning" in severities):
        sys.exit(Exit.FAILED)


def _findings(modules: tuple[str, ...], url: str | None) -> tuple[list[Finding], bool]:
    """The findings in these modules, and whether all of them could be imported."""
    refused: list[Finding] = []
    loaded = {}
    for target in modules:
        try:
            loaded[target] = loading.load(loading.split(target)[0], url)
        except DefinitionError as error:
            refused += _carried_by(error)
    if refused:
        return refused, False
    try:
        return findings(loading.workflow_functions(loaded)), True
    except DefinitionError as error:  # in a module that a body imports
        return _carried_by(error), False


def _carried_by(error: DefinitionError) -> list[Finding]:
    """The findings that this error lists. One that lists none is raised again."""
    findings: list[Finding] = getattr(error, "findings", [])
    if not findings:
        raise error
    return findings


def _from_here(finding: Finding) -> Finding:
    file = finding.file.removeprefix(os.path.join(os.getcwd(), ""))
    return msgspec.structs.replace(finding, file=file)


async def _replay(engine: Engine) -> list[Group]:
    with ExitStack() as stack:
        bar: Any = None

        def advance(checked: int, total: int) -> None:
            nonlocal bar
            bar = bar or stack.enter_context(
                click.progressbar(length=total, label="Replaying", show_pos=True, file=sys.stderr)
            )
            bar.length = total
            bar.update(checked - bar.pos)

        async with engine:
            return await check_live(engine, on_progress=advance if sys.stderr.isatty() else None)


def _report(findings: list[Finding], groups: list[Group] | None) -> None:
    for finding in findings:
        say(str(finding))
    for group in groups or ():
        words, severity = _VERDICTS[group.verdict]
        colour = {"error": "red", "warning": "yellow", None: None}[severity]
        say(f"{group.workflow}: {counted(group.runs, 'run')} {words}", fg=colour)
        if group.verdict != "goes_on":
            say(f"  {group.message}")
            say(f"  such as: {', '.join(group.examples)}")
    errors = sum(each.severity == "error" for each in findings)
    tally = f"{counted(errors, 'error')}, {counted(len(findings) - errors, 'warning')}"
    if groups is None:
        remark(f"{tally}." if findings else "No findings.")
    else:
        replayed = counted(sum(group.runs for group in groups), "unfinished run")
        remark(
            f"Replayed {replayed}. The source itself has {tally if findings else 'no findings'}."
        )
