"""A client across forks, interrupts and the end of its process. Each program is run for real."""

import asyncio
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from support.proxy import Proxy

TESTS = Path(__file__).parents[1]
PREAMBLE = """
import gc, os, signal, sys, threading, time, warnings
from everystep import Client, EverystepError
from sync.sync_flows import echo, listen

warnings.filterwarnings("ignore", ".*multi-threaded.*")
client = Client(schema=sys.argv[1])

def fork(work):
    if not (pid := os.fork()):
        signal.alarm(60)
        work()
        gc.collect()
        sys.exit()  # with all of the interpreter's tidying up
    return pid

def join(pid):
    assert os.waitpid(pid, 0)[1] == 0
"""


@pytest.fixture
def run(database_url, served):
    def run(program, url=database_url):
        """What it prints. It must end by itself, and with no complaint."""
        path = os.pathsep.join([str(TESTS), str(TESTS.parent)])
        done = subprocess.run(
            [sys.executable, "-uWerror", "-c", PREAMBLE + textwrap.dedent(program), served],
            env=os.environ | {"EVERYSTEP_URL": url, "PYTHONPATH": path},
            capture_output=True,
            text=True,
            timeout=90,
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.splitlines()

    return run


def test_a_child_uses_the_client_and_its_handles_and_the_parents_connections_live_on(run):
    program = """
        import psycopg
        def backends():
            with psycopg.connect(client.url) as db:
                query = "select pid from pg_stat_activity where application_name = 'parent'"
                return set(db.execute(query))

        client = Client(client.url + "&?"["?" not in client.url] + "application_name=parent",
                        schema=client.schema)
        handle = client.start(listen())
        handle.info()
        before = set.intersection(backends(), backends())
        def child():
            join(fork(lambda: print(client.run(echo("grandchild")))))
            handle.send("word", "from the child")
        join(fork(child))
        print(handle.result(), len(before & backends()) >= 2)
    """
    assert run(program) == ["grandchild", "from the child True"]


def test_forks_among_other_threads_calls_harm_neither_side(run):
    program = """
        stop, wrong = threading.Event(), []
        def hammer():
            while not stop.is_set():
                try:
                    assert client.run(echo(token := os.urandom(4))) == token
                except BaseException as error:
                    wrong.append(error)
        def child():
            os._exit(client.run(echo(os.getpid())) != os.getpid())
        threads = [threading.Thread(target=hammer) for _ in range(4)]
        for thread in threads:
            thread.start()
        for _ in range(10):  # the first meets the client as it opens
            join(fork(child))
        stop.set()
        for thread in threads:
            thread.join()
        print(wrong)
    """
    assert run(program) == ["[]"]


def test_a_call_that_its_own_thread_forks_in_goes_on_only_in_the_parent(run):
    program = """
        handle = client.start(listen())
        values = handle.watch()
        next(values)
        children = []
        signal.signal(signal.SIGALRM, lambda *_: children.append(os.fork()))
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        try:
            print(next(values).value)
            join(children[0])
        except EverystepError as error:
            print(str(error).split(".")[0])
            handle.send("word", "sent by the child")
    """
    assert run(program) == ["the process forked during this call", "sent by the child"]


def test_an_interrupt_ends_the_wait_and_not_the_run(run):
    program = """
        handle = client.start(listen())
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            handle.result()
        except KeyboardInterrupt:
            handle.send("word", "still there")
        print(handle.result())
    """
    assert run(program) == ["still there"]


async def test_a_thread_that_outlives_the_main_one_can_still_look_up_a_host(run, database_url):
    program = """
        def late():
            threading.main_thread().join()
            print(client.run(echo("late")))
        client.url
        threading.Thread(target=late).start()
    """
    async with Proxy(database_url) as proxy:
        url = proxy.url.replace("127.0.0.1", "localhost")
        assert await asyncio.to_thread(run, program, url) == ["late"]


def test_a_private_database_is_shared_with_children_and_removed_at_exit(run):
    program = """
        client.start(echo(1), id="parent")
        join(fork(lambda: client.start(echo(1), id="child")))
        print(*sorted(run.id for run in client.list()))
        print(client.url.partition("host=")[2].partition("&")[0])
    """
    runs, sockets = run(program, "embedded:")
    assert runs == "child parent"
    assert sockets and not os.path.exists(sockets)
