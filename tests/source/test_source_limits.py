import pytest

from everystep.tools.lint import findings

MODULE = """
SHARED = {}

@step(limit=SHARED)
async def read(): ...

@step(limit={}){}
async def write(): ...

@workflow(limit={})
async def flow():
    await read()
    await step("write-back", write)
"""


@pytest.mark.parametrize(
    ("parts", "codes"),
    [
        (["Limit(5)", "SHARED", "", None], ["ES210"]),
        (["Limit(5)", None, "", "[Limit(1), SHARED]"], ["ES210"]),
        (["Limit(5)", "SHARED", "  # everystep: ignore[ES210]", None], []),
        (["Limit(5)", "Limit(5)", "", None], []),
        (["Limit(5, name='api')", "SHARED", "", "Limit(5, name='api')"], []),
        (["Limit(5, name='api')", "Limit(6, name='api')", "", None], ["ES211"]),
        (["Limit(5, name='api')", None, "", "Limit(5, per=1, name='api')"], ["ES211"]),
    ],
)
def test_a_limit_that_is_not_shared_as_it_seems_is_reported(load, parts, codes):
    found = findings([load(MODULE.format(*parts)).flow.__everystep__.function])
    assert [each.code for each in found] == codes
    assert all("read`" in each.message and each.severity == "warning" for each in found)
