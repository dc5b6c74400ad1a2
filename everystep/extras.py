"""The error for an optional dependency that is not installed."""

import json
import shlex
from importlib import metadata
from urllib.parse import urlsplit
from urllib.request import url2pathname

from everystep.errors import EverystepError


def missing_extra(name: str) -> EverystepError:
    """An error that gives the command to install the extra `name`."""
    return EverystepError(f"This needs everystep's '{name}' extra. {_advice(name)}")


def _advice(name: str) -> str:
    # everystep is not on PyPI, so its bare name could install somebody else's package.
    try:
        origin = json.loads(metadata.distribution("everystep").read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        origin = {}
    if "url" not in origin:
        return f"In a clone of everystep, run: pip install '.[{name}]'"

    url = origin["url"]
    if vcs := origin.get("vcs_info"):
        url = url.replace("file:///", "file://localhost/")  # Python 3.11's pip insists on a host
        target = f"everystep[{name}] @ {vcs['vcs']}+{url}@{vcs['commit_id']}"
    elif url.startswith("file:"):
        target = f"{url2pathname(urlsplit(url).path)}[{name}]"
    else:
        target = f"everystep[{name}] @ {url}"
    editable = "-e " if origin.get("dir_info", {}).get("editable") else ""
    return f"Install it with: pip install {editable}{shlex.quote(target)}"
