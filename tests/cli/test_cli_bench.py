import json

import pytest
from support.network import free_port

from everystep.tools.bench import scratch, workloads


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    for name, value in ("WARM_UP_SECONDS", 0), ("SECONDS", 0), ("CHAIN_STEPS", 20):
        monkeypatch.setattr(workloads, name, value)


async def test_the_chosen_workloads_each_get_a_row(cli):
    result = await cli("bench", "req", "chain")
    heading, *rows = [line.split() for line in result.stdout.splitlines()]
    assert (result.exit_code, heading) == (0, ["WORKLOAD", "FIGURE", "UNIT"])
    assert [(name, unit) for name, _, unit in rows] == [("chain", "steps/s"), ("request", "ms")]
    assert all(float(figure.replace(",", "")) > 0 for _, figure, _ in rows)
    assert result.stderr == "[1/2] chain\n[2/2] request\n"


async def test_json_holds_the_figures_alone(cli):
    (found,) = json.loads((await cli("bench", "request", "--json")).stdout)
    assert found.pop("figure") > 0
    assert found == {"workload": "request", "unit": "ms"}


@pytest.mark.one_server("it needs a schema that does not exist")
async def test_no_schema_is_left_behind(cli, database_url, schema, monkeypatch):
    schemas = [schema]  # only these are looked for, since other tests share the database

    class Noted(scratch.Engine):
        def __init__(self, url, **options):
            super().__init__(url, **options)
            schemas.append(self.schema)

    monkeypatch.setattr(scratch, "Engine", Noted)
    assert (await cli("bench", "chain", "request")).exit_code == 0
    assert len(schemas) > 2
    for each in schemas:  # each fails if the schema exists
        await scratch.execute(database_url, f"create schema {each}; drop schema {each}")


@pytest.mark.parametrize(
    ("args", "code", "words"),
    [
        (["chian"], 2, "no workload 'chian'. Choose from many, chain"),
        (["--url", "postgresql://127.0.0.1:{port}/none"], 5, "cannot connect"),
        (["--url", "nonsense"], 5, "postgresql://"),
        (["--url", ""], 2, "--url"),
    ],
)
async def test_a_mistake_gets_one_line(cli, args, code, words):
    result = await cli("bench", *(each.format(port=free_port()) for each in args))
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (code, "", 1)
    assert words in result.stderr
