"""The manual is run. Each page gets an empty folder, and all share one real Postgres.

python    Type-checked, strictly. With a first line `# name.py` it is that file, and is imported.
          The others make one script for their page, with top-level await and an open `engine`.
          A line that ends `# a mistake: ES206` must draw that finding, and no other line any.
text      What the page's script prints.
console   Commands after `$ `, which are run, each with its output. `...` stands for anything.
sh        Commands that are only parsed: against the CLI, the Makefile, or the list of extras.
json      A stored value.
mermaid   A flowchart, whose arrows must join declared nodes, or the diagram of a run's states.
"""

import ast
import asyncio
import importlib
import inspect
import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import click
import pytest

from everystep import codec, source
from everystep.replay.workflows import defined
from everystep.store.embedded import embedded_postgres
from everystep.testing import Sandbox
from everystep.tools.cli import main as cli
from everystep.tools.cli.exits import Exit
from everystep.tools.lint import findings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"^```(.*)\n((?s:.*?))^```$", re.MULTILINE)
LOG_LINE = re.compile(r"^(\d{4}-\d\d-\d\d[ T][\d:.Z]+ \[|[a-z]+\.[a-z_]+ \w+=).*\n", re.MULTILINE)
PREAMBLE = "import everystep\nengine: everystep.Engine\n"
OTHER_PROGRAMS = {"cd", "curl", "export", "git", "pytest", "python", "uvicorn"}


class Block(NamedTuple):
    kind: str
    text: str


def blocks(page, kind=None):
    found = [Block(*match) for match in FENCE.findall(page.read_text())]
    return [block for block in found if kind in (None, block.kind)]


def prose(page):
    return FENCE.sub("", page.read_text())


def each_page(*kinds):
    chosen = [page for page in PAGES if not kinds or any(blocks(page, kind) for kind in kinds)]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: str(page.relative_to(ROOT)))


def write_python(page, folder):
    """Write the page's files, and give their names. Its script, if it has one, comes last."""
    files, script = {}, ""
    for block in blocks(page, "python"):
        if named := re.match(r"# (\w+\.py)\n", block.text):
            files[named[1]] = block.text
        else:
            script += block.text
    if script:
        files[f"page_{page.parent.name}_{page.stem}.py".replace("-", "_")] = PREAMBLE + script
    for name, text in files.items():
        assert not (folder / name).exists(), f"two pages have a file {name}"
        (folder / name).write_text(text)
    return list(files)


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    embedded = f"embedded:{tmp_path_factory.mktemp('docs') / 'db'}"
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("EVERYSTEP_", "PYTEST_"))}
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    if inherited.pop("PYTHONDONTWRITEBYTECODE", None):  # or each process compiles every import
        inherited["PYTHONPYCACHEPREFIX"] = str(tmp_path_factory.mktemp("bytecode"))
    with embedded_postgres(embedded) as url:
        yield inherited | {"EVERYSTEP_URL": embedded, "EVERYSTEP_TEST_URL": url, "PATH": path}


def run(command, folder, environment):
    """The exit status, and all output but the log."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(command, cwd=folder, env=environment, text=True, timeout=90, **pipes)
    return done.returncode, LOG_LINE.sub("", done.stdout)


def fits(expected, output):
    pieces = re.split(r"^\.\.\.\n|\.\.\.", expected, flags=re.MULTILINE)
    return re.fullmatch(".*".join(map(re.escape, pieces)), output, re.DOTALL)


@each_page("python", "text", "console")
def test_the_examples_do_what_the_page_shows(page, tmp_path, environment):
    files = write_python(page, tmp_path)
    printed = "".join(block.text for block in blocks(page, "text"))
    assert run([sys.executable, __file__, *files], tmp_path, environment) == (0, printed)
    transcript = "".join(block.text for block in blocks(page, "console"))
    before, *turns = re.split(r"^\$ ", transcript, flags=re.MULTILINE)
    assert before == ""
    with ExitStack() as stack:
        for turn in turns:
            command, _, expected = turn.partition("\n")
            if command.endswith(" &"):
                shell = ["sh", "-c", f"exec {command.removesuffix(' &')}"]
                process = subprocess.Popen(shell, cwd=tmp_path, env=environment)
                stack.callback(stack.enter_context(process).terminate)
            else:
                status, output = run(["sh", "-c", command], tmp_path, environment)
                assert status == 0 and fits(expected, output), f"$ {command}\n{output}"


def test_the_readme_saga_undoes_and_then_raises(tmp_path, environment):
    write_python(ROOT / "README.md", tmp_path)
    status, output = run([sys.executable, "-u", "trip.py"], tmp_path, environment)
    assert status == 1
    assert fits("cancelled flight-42\n...LookupError: no rooms\n...", output), output


@pytest.mark.slow
def test_the_examples_pass_strict_mypy(tmp_path):
    files = [tmp_path / name for page in PAGES for name in write_python(page, tmp_path)]
    # mypy files a top-level `async with` under "syntax". Real syntax errors still stop it.
    allowed = [f"--disable-error-code={code}" for code in ("top-level-await", "syntax")]
    status, output = run([sys.executable, "-m", "mypy", "--strict", *allowed, *files], ROOT, None)
    assert status == 0, output


@each_page()
def test_every_block_is_of_a_kind_that_is_checked(page):
    kinds = {"python", "text", "console", "sh", "json", "mermaid"}
    assert {block.kind for block in blocks(page)} <= kinds
    assert not re.search(r"```|~~~|\n\n(    |\t)", prose(page))


def check_everystep(args):
    context = click.Context(cli)
    cli.get_command(context, args[0]).make_context(args[0], args[1:], context)


def check_make(args):
    makefile = (ROOT / "Makefile").read_text()
    for arg in args:
        name, is_variable, _ = arg.partition("=")
        assert (f"$({name})" if is_variable else f"\n{name}:") in makefile


def check_pip(args):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for extras in re.findall(r"\[(.*?)]", " ".join(args)):
        assert set(extras.split(",")) <= set(project["optional-dependencies"])
    assert not any(re.fullmatch(r"everystep(\[.*])?", arg) for arg in args), "it is not on PyPI"


@each_page("sh")
def test_shell_commands_parse(page):
    checks = {"everystep": check_everystep, "make": check_make, "pip": check_pip}
    for block in blocks(page, "sh"):
        subprocess.run(["sh", "-n"], input=block.text, text=True, check=True)
        for line in block.text.replace("\\\n", "").splitlines():
            words = shlex.split(line.removesuffix(" &"), comments=True)
            while words and re.match(r"\w+=", words[0]):
                del words[0]
            if words and words[0] not in OTHER_PROGRAMS:
                checks[words[0]](words[1:])


@each_page("json")
def test_stored_values_are_shown_as_they_are_written(page):
    for block in blocks(page, "json"):
        assert json.loads(codec.encode(codec.decode(block.text))) == json.loads(block.text)


@each_page("mermaid")
def test_diagrams_join_the_nodes_that_they_declare(page):
    for block in blocks(page, "mermaid"):
        header, *lines = map(str.strip, block.text.splitlines())
        if header == "stateDiagram-v2":  # test_worker_states.py compares it with the code
            continue
        assert re.fullmatch("flowchart (LR|TD)", header)
        declared, joined = set(), set()
        for line in lines:
            if node := re.fullmatch(r'(\w+)\[\(?"[^"]+"\)?]', line):
                declared.add(node[1])
            else:
                joined.update(re.fullmatch(r"(\w+) <?-->\|[\w ,]+\| (\w+)", line).groups())
        assert declared == joined


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page()
def test_links_resolve(page):
    broken = []
    for link in re.findall(r"]\((?!https://)([^)]+)\)", re.sub("`[^`]*`", "", prose(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_lists_every_page():
    readme = prose(ROOT / "README.md")
    pages = (ROOT / "docs").glob("*.md")
    assert [page.name for page in pages if f"(docs/{page.name})" not in readme] == []


def test_the_cli_page_has_every_command_option_and_code():
    page, context = prose(ROOT / "docs/cli.md"), click.Context(cli)
    options = {"--help"}
    for name in cli.list_commands(context):
        assert re.search(rf"^\| `{name}\b", page, re.MULTILINE), name
        params = cli.get_command(context, name).params
        shown = (each for each in params if isinstance(each, click.Option) and not each.hidden)
        options |= {flag for each in shown for flag in each.opts if flag.startswith("--")}
    assert set(re.findall(r"--\w[\w-]*", page)) == options
    codes = re.findall(r"^\| (\d+|ES\d+) \|", page, re.MULTILINE)
    assert codes == [*(str(code.value) for code in Exit), *source.RULES]


def test_the_architecture_page_has_every_table():
    page = prose(ROOT / "docs/architecture.md")
    schema = "".join(map(Path.read_text, (ROOT / "everystep/store/schema").glob("*.sql")))
    tables = re.findall(r"create table everystep\.(\w+)", schema)
    rows = " ".join(re.findall(r"^\| ([^|]+) \|", page, re.MULTILINE))
    assert "runs" in tables
    assert [table for table in tables if f"`{table}`" not in rows] == []


async def run_script(path):
    module = sys.modules[path.stem] = ModuleType(path.stem)
    module.__file__ = str(path)
    code = compile(path.read_text(), path, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    async with Sandbox() as module.engine:
        if inspect.iscoroutine(running := eval(code, vars(module))):
            await running


def run_page(paths):
    """In a process of its own, so that a page's workflows meet no others."""
    sys.path.insert(0, os.getcwd())
    for path in paths:
        if path.name.startswith("page_"):
            asyncio.run(run_script(path))
        else:
            importlib.import_module(path.stem)
    intended = {
        (str(path), number, code)
        for path in paths
        for number, line in enumerate(path.read_text().splitlines(), 1)
        for code in re.findall(r"# a mistake: (ES\d+)$", line)
    }
    found = findings(spec.function for spec in defined())
    assert {(each.file, each.line, each.code) for each in found} == intended, found


if __name__ == "__main__":
    run_page([Path(name).absolute() for name in sys.argv[1:]])
