import sys

import pytest

from everystep.source import RULES, replacement
from everystep.tools.lint import findings

REST = """
    import concurrent.futures, dataclasses, httpx, socket, threading
    from asyncio import to_thread as doze
    from os import environ
    client = httpx.AsyncClient
    engine = Engine("postgresql://localhost/shop")
    REGIONS = {"eu", "us"}
    @dataclasses.dataclass
    class Order:
        tags: frozenset[str]
        items: list[str]
    @step
    async def links() -> set[str]: ...
    async def each_of(urls):
        for url in urls: await charge(url)
    async def helper(): await step("pay", charge)
    async def dozing(): await doze(print)
    def slug(text): return text.lower()
    def page(n): return f"page {n}"
    def stamp(): return time.time()
    @step(retry=Retry(3))
    async def everything(x):
        await x.charge()
        await x.ship()
    @step(retry=Retry(3))
    async def fetch(x):
        response = await x.get(time.time())
        return await response.json()
    @step
    async def outer(x): await (charge() if x else refund())
"""

FAILING = [
    ("ES101", "await sleep(x, 1)"),
    ("ES102", "await step('1', charge)"),
    ("ES103", "await sleep('a', 1); await sleep('a', 1)"),
    ("ES104", "await helper(); await step('pay', charge)"),
    ("ES105", "await asyncio.to_thread(print)"),
    ("ES105", "await dozing(); await dozing()"),
    ("ES105", "await anyio.to_thread.run_sync(print)"),
    ("ES105", "await asyncio.get_running_loop().run_in_executor(None, print)"),
    ("ES105", "threading.Thread(target=print).start()"),
    ("ES105", "with concurrent.futures.ThreadPoolExecutor(): pass"),
    ("ES105", "await asyncio.open_connection(x)"),
    ("ES105", "await anyio.connect_tcp(x, 80)"),
    ("ES105", "loop = asyncio.get_event_loop()\nawait loop.getaddrinfo(x, 80)"),
    ("ES105", "await asyncio.create_subprocess_exec(x)"),
    ("ES105", "await anyio.run_process(x)"),
    ("ES105", "await engine.start(other())"),
    ("ES105", "await engine.handle(x).send('a')"),
    ("ES105", "await asyncio.gather(*(client().get(url) for url in x))"),
    ("ES105", "async with anyio.create_task_group() as g: g.start_soon(client().get, x)"),
    ("ES105", "await client().get(x)"),
    ("ES105", "async with httpx.AsyncClient(): pass"),
    ("ES106", "await other()"),
    ("ES107", "charge()"),
    ("ES107", "other()"),
    ("ES107", "helper()"),
    ("ES107", "nap('a', 1)"),
    ("ES107", "receipt = charge()"),
    ("ES107", "async with saga() as s: s.run('a', charge())"),
    ("ES107", "if x: return continue_as(other())"),
    ("ES107", "return charge()"),
    ("ES107", "return helper()"),
    ("ES107", "async def again(): return continue_as(other())\nawait again()"),
    ("ES108", "await parallel([charge(), refund()])"),
    ("ES108", "await parallel(charge(n) for n in x)"),
    ("ES108", "calls = [charge(n) for n in x]\nawait sequence(calls)"),
    ("ES108", "await race('a', (charge(), refund()))"),
    ("ES108", "await parallel(charge, refund())"),
    ("ES108", "await step('s', charge(1))"),
    ("ES108", "await once('s', helper())"),
    ("ES108", "await step('s', other)"),
    ("ES108 ES205", "await child('k', charge())"),
    ("ES108", "await child('k', other)"),
    ("ES108", "await spawn(helper())"),
    ("ES108", "await continue_as(charge)"),
    ("ES108", "await receive('a', 5)"),
    ("ES109", "paid = charge(1)\nreturn paid['a']"),
    ("ES109", "paid = charge(1)\nawait refund(paid.id, paid)"),
    ("ES109", "paid = charge(1)\nif paid > 1: await refund(f'{paid}')"),
    ("ES109", "await charge(1)['a']"),
    ("ES109", "if patched('a'): await charge()"),
    ("ES109", "while x and not helper(): pass"),
    ("ES109", "a, b = parallel(charge(), refund())"),
    ("ES109", "for each in charge(): await refund(each)"),
    ("ES109", "return other() + 1"),
    ("ES201", "await step(f'a {await now()}', charge)"),
    ("ES201 ES204", "at = int(stamp())\nawait step(f'a {at}', charge)"),
    ("ES201 ES204", "await charge(everystep_id=f'a {uuid.uuid4().hex}')"),
    ("ES201 ES204", "await step('a' + str(random.randint(1, 9)), charge)"),
    ("ES201", "await step(slug(x), charge)"),
    ("ES201", "await step(page(x.replace(' ', '-')), charge)"),
    ("ES201", "await step(re.sub('a', 'b', x), charge)"),
    ("ES201", "text = await summarize()\nawait step(f'post {text[:20]}', charge)"),
    ("ES202", "await step('process', charge)"),
    ("ES202", "await charge(everystep_id='Step 2')"),
    ("ES203", "await parallel(step('a', charge), step('a', refund))"),
    ("ES204", "datetime.datetime.now()"),
    ("ES204", "datetime.date.today()"),
    ("ES204", "random.random()"),
    ("ES204", "os.environ['A']"),
    ("ES204", "environ.get('A')"),
    ("ES204", "os.getenv('A')"),
    ("ES204", "open(x)"),
    ("ES204", "time.sleep(1)"),
    ("ES204", "httpx.get(x)"),
    ("ES204", "pathlib.Path(x).read_text()"),
    ("ES204", "socket.gethostbyname(x)"),
    ("ES204", "pathlib.Path(x).exists()"),
    ("ES205", "await charge(); await receive('a')"),
    ("ES205", "await parallel(child('a', other()))"),
    ("ES205", "await charge()\nasync with saga() as s: await s.run('a', other())"),
    ("ES206", "await everything(x)"),
    ("ES206", "await step('all', everything, x)"),
    ("ES207", "await outer(x)"),
    ("ES207", "await step('a', lambda: charge() if x else refund())"),
    ("ES209", "for url in set(x): await charge(url)"),
    ("ES209", "for region in REGIONS: await charge(region)"),
    ("ES209", "await parallel(*(charge(url) for url in {url for url in x}))"),
    ("ES209", "await asyncio.gather(*map(charge, frozenset(x)))"),
    ("ES209", "await parallel(*{charge(), refund()})"),
    ("ES209", "for n, url in enumerate(list({'a', 'b'})): await charge(n, url)"),
    ("ES209", "new = set(x)\nnew -= x.seen\nfor url in new.union(x): await charge(url)"),
    ("ES209", "for key in x.keys() - x.old: await charge(key)"),
    ("ES209", "todo = {x}\nwhile todo: await charge(todo.pop())"),
    ("ES209", "urls: set[str] = x.urls\nfor url in urls: await charge(url)"),
    ("ES209", "for url in await links(): await charge(url)"),
    ("ES209", "urls = await step('links', links)\nawait each_of(urls)"),
    ("ES209", "for url in await receive('urls', set[str]): print(url)"),
    ("ES209", "async def go(urls: set[str] | None):\n for url in urls: pass\nawait go(*x)"),
    ("ES209", "async def go(order: Order):\n for tag in order.tags: pass\nawait go(*x)"),
]

PASSING = [
    "await parallel(*map(charge, x))",
    "for call in map(other, x): await spawn(call)",
    "for url in sorted(set(x)): await charge(url)",
    "urls = set(x)\nurls = sorted(urls)\nfor url in urls: await charge(url)",
    "urls: set[str] = x.urls\nurls = sorted(urls)\nfor url in urls: await charge(url)",
    "await each_of(sorted(url.strip() for url in await links()))",
    "return {url.strip() for url in set(x)}, any(url for url in REGIONS), {*REGIONS}",
    "for url in x:\n if url not in REGIONS: await charge(url)",
    "async def go(order: Order):\n for item in order.items: pass\nawait go(*x)",
    "await asyncio.gather(*{asyncio.create_task(charge(n)) for n in x})",
    "tasks = set()\ntasks.add(asyncio.create_task(charge()))\nfor task in tasks: await task",
    "await step('notify', engine.handle(x).send, 'a'); httpx.URL(x); threading.Lock()",
    "await helper(); await nap('a', 1)",
    "await step('a', asyncio.sleep, 1); await step('b', lambda: client().get(time.time()))",
    "await step('a', functools.partial(dozing)); await step('b', stamp)",
    "await child('a', other()); await spawn(other())",
    "call = charge()\nawait call",
    "calls = []\ncalls.append(charge())\nawait calls.pop()",
    "async with contextlib.AsyncExitStack() as stack: await stack.enter_async_context(saga())",
    "for n in range(3): await step(page(n), charge)",
    "n = await charge(x.lower())\nawait step(f'page {n}', refund)",
    "await step('yes' if x.lower() == 'y' else 'no', charge)",
    "await step('process-order', charge)",
    "await parallel(step('a', charge), step('a', charge))",
    "await now(); random.Random(x).choice(x); uuid.uuid5(x, x); datetime.timedelta(1); print(x)",
    "await charge(); await parallel(charge(), refund())",
    "async with saga() as s: await s.run('a', charge(), undo=refund()); await receive('b')",
    "await fetch(x)",
    "for each in x: await everything(each)",
    "vm_id = await summarize()\nawait step(f'attach {vm_id}', charge)",
    "await everything(x); await charge()",
    "await step('a', lambda: charge(x))",
    "return await continue_as(other())",
    "async def build(): return charge()\nawait (await build())",
    "def again(): return continue_as(other())\nawait again()",
    "await parallel(*[charge(), refund()]); await race('a', *(charge(n) for n in x))",
    "calls = [charge()]\ncalls = sequence(*calls)\nawait parallel(calls)",
    "for call in [charge(), refund()]: await parallel(call)",
    "await step('a', x.pick(1)); await step('b', charge, [1], other)",
    "def build(): return other()\nawait spawn(build()); await spawn(x())",
    "call = charge()\nprint(f'{call}', call in x)\nawait call",
    "call = charge() if x else None\nif call: await call",
    "paid = charge()\npaid = await paid\nreturn paid['a']",
    "x['a']\nx = charge()\nawait x",
    "call = helper()\ncall.close()",
    "await (x and charge()); await {'a': charge()}['a']",
    "legs = saga()\nasync with legs: await legs.run('a', charge())",
    "async def pages(): yield await charge()\nawait pages().asend(None)",
]


@pytest.mark.any_import
@pytest.mark.parametrize(("codes", "body"), FAILING)
def test_a_mistake_is_reported_once(flow, codes, body):
    assert sorted(each.code for each in findings([flow(body, REST)])) == codes.split()


@pytest.mark.any_import
@pytest.mark.parametrize("body", PASSING)
def test_good_code_is_not_reported(flow, body):
    assert findings([flow(body, REST)]) == []


@pytest.mark.parametrize(
    "body",
    [
        "time.time()  # everystep: ignore[ES204]",
        "await doze(time.time())  # noqa  # everystep: ignore[ES105, ES204]",
    ],
)
def test_a_finding_can_be_silenced(flow, body):
    assert findings([flow(body, REST)]) == []


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are lazy since Python 3.14")
def test_annotations_that_only_a_type_checker_can_resolve_hide_no_finding(flow):
    rest = """
        @step
        async def title(page: Unknown) -> str: ...
        class Order:
            buyer: Unknown
            tags: set[str]
        async def tag(order: Order):
            for each in order.tags: pass
    """
    function = flow("await step(f'post {await title(x)}', charge); await tag(*x)", rest)
    assert sorted(each.code for each in findings([function])) == ["ES201", "ES209"]


def test_a_client_is_known_through_its_computed_attributes(flow):
    rest = "import openai\nclient = openai.AsyncOpenAI(api_key='unused')"
    (found,) = findings([flow("await client.chat.completions.create()", rest)])
    assert found.code == "ES105"


def test_every_rule_has_a_failing_case():
    elsewhere = {"ES208", "ES210", "ES211"}  # the next test, and those of limits
    assert {code for codes, _ in FAILING for code in codes.split()} | elsewhere == set(RULES)


def test_a_workflow_or_helper_without_source_is_reported_as_unchecked(flow):
    hidden = "exec('async def hidden(): time.time()')"
    caller = flow("await hidden()", hidden)
    for function in caller, caller.__globals__["hidden"]:
        (found,) = findings([function])
        assert (found.code, found.severity) == ("ES208", "warning")
        assert "`hidden` was not checked" in found.message


@pytest.mark.parametrize(
    ("body", "fix"),
    [
        ("await sleep(5)", '`sleep("label", 5)`'),
        ("await child(other(1), id=x)", '`child("label", other(1), id=x)`'),
        ("await sleep(x, 5)", "must be a string literal"),
        ("await step('s', charge(1))", "`step('s', charge, ...)`"),
        ("await parallel(charge(n) for n in x)", "not a generator: unpack it with `*`"),
        ("return continue_as(other())", "`await continue_as(...)`"),
        ("return charge().id", "`await charge(...)`"),
    ],
)
def test_a_misused_operation_is_told_what_to_write(flow, body, fix):
    (found,) = findings([flow(body)])
    assert fix in found.message


def test_a_finding_gives_its_place_and_its_fix(flow):
    function = flow("await asyncio.to_thread(print)\ntime.time()")
    error, warning = findings([function, function])
    place = f"{function.__code__.co_filename}:{function.__code__.co_firstlineno + 1}:11"
    assert str(error).startswith(f"{place}: ES105 ")
    assert replacement("asyncio.to_thread") in error.message
    assert "await now()" in warning.message
    assert (error.severity, warning.severity) == ("error", "warning")


def test_ignoring_silences_only_its_code_and_never_what_the_engine_refuses(flow):
    function = flow("await sleep(x, time.time())  # everystep: ignore[ES101]")
    assert [each.code for each in findings([function])] == ["ES101", "ES204"]


def test_advice_is_general_unless_something_better_is_known():
    assert "a plain `def` step" in replacement("asyncio.to_thread")
    assert "`child`, `spawn`, `send`" in replacement("everystep.Engine.start")
    assert replacement("httpx.AsyncClient") == "move it into a step"


def test_a_realistic_workflow_is_only_warned_of_its_unnamed_steps(flow):
    function = flow("""
        vm = await summarize(x, everystep_id="create-vm")
        await refund()
        ip, _ = await parallel(
            charge(vm, everystep_id="attach-ip"),
            sequence(charge(vm), refund(vm)),
            everystep_id="fanout",
        )
        async with saga() as legs:
            await legs.run("dns", charge(ip), undo=refund)
            await legs.run("install", other(vm), undo=refund(vm))
            await receive("approval", timeout=datetime.timedelta(days=3))
        return ip
    """)
    assert [each.code for each in findings([function])] == ["ES205"] * 3
