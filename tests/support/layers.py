"""Finds breaches of the package's structure. Each finder yields a file and what is wrong in it."""

import ast
import re
import sys
from collections import defaultdict
from importlib.util import resolve_name
from pathlib import Path

# What reaches a socket, a file, a thread, a process or a clock.
_IO = re.compile(
    r"(?!threading\.get_ident)"
    r"(_thread|concurrent|ctypes|dbm|fcntl|fileinput|ftplib|glob|http|io|linecache|mmap|os|pathlib"
    r"|multiprocessing|queue|sched|select|selectors|shelve|shutil|signal|smtplib|socket\w*|sqlite3"
    r"|ssl|subprocess|tempfile|threading|time|timeit|tokenize|urllib|importlib\.resources"
    r"|sys\.std(in|out|err)|inspect\.getsource\w*|uuid\.uuid[167]"
    r"|datetime\.\w+\.(now|utcnow|today)"
    r"|asyncio\.(run|Runner|new_event_loop|to_thread|run_coroutine_threadsafe|subprocess|streams"
    r"|open_\w+|start_\w+|create_subprocess_\w+|\w*(Selector|Proactor|Base)EventLoop)"
    r"|anyio\.(run|(to|from)_\w+|Path|open_\w+|connect_\w+|create_\w+_(listener|socket)|run_process"
    r"|getaddrinfo))(\..*)?"
)
_IO_CALLS = re.compile(
    r"open|input|print|.*\.(run_in_executor|get(addr|name)info|create_(connection|server)"
    r"|sock_\w+|subprocess_\w+|(read|write)_(text|bytes))"
)
_PURE_LIBRARIES = {"anyio", "everystep", "msgspec", "sniffio", "structlog"}


def read(package: Path) -> dict[str, ast.Module]:
    """Each file's tree, by its path in the package."""
    paths = sorted(package.rglob("*.py"))
    return {path.relative_to(package).as_posix(): ast.parse(path.read_text()) for path in paths}


def _imports(file, tree):
    """Each import's variable, the dotted name that this gets, and the dotted name that is loaded.

    That includes those in functions and under TYPE_CHECKING.
    """
    package = ".".join(["everystep", *file.split("/")[:-1]])
    for node in ast.walk(tree):
        match node:
            case ast.Import():
                for alias in node.names:
                    given = alias.name if alias.asname else alias.name.partition(".")[0]
                    yield alias.asname or given, given, alias.name
            case ast.ImportFrom():
                module = resolve_name("." * node.level + (node.module or ""), package)
                for alias in node.names:
                    name = f"{module}.{alias.name}"
                    yield alias.asname or alias.name, name, name
            case ast.Call(func=function, args=[ast.Constant(value=str(name)), *_]):
                if ast.unparse(function).endswith(("import_module", "__import__")):
                    yield "", name, resolve_name(name, package)


def _imported_files(file, files):
    for _, _, name in _imports(file, files[file]):
        package, *parts = name.split(".")
        if package == "everystep":
            stems = ["/".join(parts[:count]) for count in range(len(parts), 0, -1)]
            paths = [stem + ending for stem in stems for ending in (".py", "/__init__.py")]
            yield next((path for path in paths if path in files), "__init__.py")


def upward_imports(files, layers):
    row = {part: number for number, parts in enumerate(layers) for part in parts}
    for file in files:
        own = _part(file)
        for part in map(_part, _imported_files(file, files)):
            part = "engine" if part == "__init__" else part  # a public name
            if part != own and row[part] >= row[own]:
                yield file, f"imports {part}"


def _part(file):
    return file.partition("/")[0].removesuffix(".py")


def circles(files):
    graph = {file: sorted(set(_imported_files(file, files)) - {file}) for file in files}
    for file in files:
        ways, seen = [[file]], set()
        for way in ways:  # breadth first, so the circle that is shown is the shortest
            if file in graph.get(way[-1], ()):
                yield file, " -> ".join([*way, file])
                break
            ways += [[*way, each] for each in graph.get(way[-1], ()) if each not in seen]
            seen.update(graph.get(way[-1], ()))


def io_in_replay(files):
    for file, tree in files.items():
        if _part(file) in ("replay", "ops"):
            yield from ((file, f"uses {name}") for name in sorted(set(_io_names(file, tree))))


def _io_names(file, tree):
    imports = list(_imports(file, tree))
    variables = {variable: given for variable, given, _ in imports}
    for _, _, name in imports:
        is_pure = name.partition(".")[0] in sys.stdlib_module_names | _PURE_LIBRARIES
        if not is_pure or _IO.fullmatch(name):
            yield name
    for node in ast.walk(tree):
        if isinstance(node, ast.Name | ast.Attribute):
            first, dot, rest = ast.unparse(node).partition(".")
            if _IO.fullmatch(name := variables.get(first, "?") + dot + rest):
                yield name
        elif isinstance(node, ast.Call) and _IO_CALLS.fullmatch(called := ast.unparse(node.func)):
            yield called


def private_reads(files):
    """A private name that nothing in the package defines is a library's, and is let through."""
    owners = defaultdict(set)
    for tree in files.values():
        for holder in [tree, *(node for node in ast.walk(tree) if isinstance(node, ast.ClassDef))]:
            for name in _defined_by(holder):
                owners[name].add(holder)
    for file, tree in files.items():
        imports = list(_imports(file, tree))
        libraries = {variable for variable, name, _ in imports if not name.startswith("everystep")}
        for _, name, _ in imports:
            if name.startswith("everystep.") and _is_private(name.rpartition(".")[2]):
                yield file, f"imports {name}"
        for holder, name, cls, function in _accesses(tree):
            text = ast.unparse(holder)
            if not (_is_private(name) and owners[name]) or text in ("self", "cls", "super()"):
                continue
            if re.fullmatch(r"[\w.]+", text) and text.partition(".")[0] in libraries:
                continue
            # Where other classes use the name too, the object must plainly be of this one.
            is_own = cls in owners[name] and (
                len(owners[name]) == 1 or _is_of_class(holder, cls, function)
            )
            if not is_own:
                yield file, f"line {holder.lineno}: {text}.{name}"


def _is_private(name):
    is_asyncios_protocol = name == "_asyncio_future_blocking"  # which any future must have
    return name.startswith("_") and not (name.endswith("__") or is_asyncios_protocol)


def _defined_by(holder):
    for statement in holder.body:
        if hasattr(statement, "name"):
            yield statement.name
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            targets = getattr(statement, "targets", None) or [statement.target]
            yield from (getattr(node, "id", "") for each in targets for node in ast.walk(each))
    for node in ast.walk(holder) if isinstance(holder, ast.ClassDef) else ():
        match node:
            case ast.Attribute(value=ast.Name(id="self" | "cls"), ctx=ast.Store()):
                yield node.attr


def _accesses(node, cls=None, function=None):
    """Each object that is asked for an attribute, with its name and the enclosing definitions."""
    match node:
        case ast.ClassDef():
            cls = node
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            function = node
        case ast.Attribute():
            yield node.value, node.attr, cls, function
        case ast.Call(ast.Name(id="getattr" | "setattr"), [holder, ast.Constant(str(name)), *_]):
            yield holder, name, cls, function
    for child in ast.iter_child_nodes(node):
        yield from _accesses(child, cls, function)


def _is_of_class(holder, cls, function):
    """Is it the class itself, or a variable that is annotated with it or made by calling it?"""
    hints = [ast.unparse(holder)]
    for node in ast.walk(function or cls):
        match node:
            case (
                ast.arg(arg=name, annotation=ast.expr() as hint)
                | ast.AnnAssign(target=ast.Name(id=name), annotation=hint)
                | ast.Assign(targets=[ast.Name(id=name)], value=ast.Call(func=hint))
            ) if name == hints[0]:
                hints.append(ast.unparse(hint))
    return any(re.match(rf"'?({cls.name}|Self|cls|type\(self\))(?!\w)", hint) for hint in hints)
