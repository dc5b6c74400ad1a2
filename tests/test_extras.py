import json
from importlib import metadata

import pytest

from everystep.extras import missing_extra


@pytest.mark.parametrize(
    ("origin", "command"),
    [
        ({}, "pip install '.[otel]'"),
        ({"url": "file:///my%20src", "dir_info": {}}, "pip install '/my src[otel]'"),
        ({"url": "file:///src", "dir_info": {"editable": True}}, "pip install -e '/src[otel]'"),
        (
            {"url": "https://example.com/e", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
            "pip install 'everystep[otel] @ git+https://example.com/e@abc'",
        ),
        (
            {"url": "file:///src", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
            "pip install 'everystep[otel] @ git+file://localhost/src@abc'",
        ),
    ],
)
def test_the_command_installs_from_where_everystep_came(origin, command, tmp_path, monkeypatch):
    (tmp_path / "direct_url.json").write_text(json.dumps(origin))
    monkeypatch.setattr(metadata, "distribution", lambda _: metadata.PathDistribution(tmp_path))
    assert str(missing_extra("otel")).endswith(command)
