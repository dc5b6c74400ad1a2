"""The library functions whose answer differs from one replay to the next."""

import re

from everystep.source.frames import Instance, bound
from everystep.source.objects import dotted, is_a

CLOCK, RANDOM, UUID = "reads the clock", "is random", "makes a new UUID"
ENVIRONMENT, BLOCKING = "reads the environment", "does blocking I/O"

_EFFECTS = {
    CLOCK: r"time\.(time|monotonic|perf_counter)(_ns)?|datetime\.\w+\.(now|utcnow|today)",
    RANDOM: r"random\.(System)?Random\.\w+|secrets\.(token_\w+|randbelow)|(posix|nt)\.urandom",
    UUID: r"uuid\.uuid[14678]",
    ENVIRONMENT: r"os\.getenv|(posix|nt)\.(getpid|getcwd)|socket\.gethostname",
    BLOCKING: (
        r"time\.sleep|io\.open|builtins\.input|urllib\.urlopen|sqlite3\.connect|psycopg2?\.connect"
        r"|(requests|httpx)\.((Session|Client)\.)?(request|get|head|post|put|patch|delete)"
        r"|subprocess\.(run|call|check_\w+|Popen)|socket\.(socket|create_connection)"
        r"|socket\.(get(addr|name)info|gethostby\w+|getfqdn)"
        r"|shutil\.(copy\w*|move|rmtree)|smtplib\.SMTP\w*|os\.(makedirs|walk)"
        r"|(posix|nt)\.(system|listdir|stat|remove|unlink|rename|mkdir)"
        r"|pathlib\.Path(Base)?\.(open|read_\w+|write_\w+|exists|unlink|mkdir|touch|iterdir|r?glob)"
    ),
}


def effect(callee: object) -> str | None:
    """What this callee does that a replay cannot repeat, such as `CLOCK`, or None."""
    known = bound(callee)
    name = dotted(known.function)
    if name.startswith("random.Random.") and known.given and is_a(known.given[0][0], Instance):
        return None  # a generator of the body's own, which it can seed
    return next((what for what, names in _EFFECTS.items() if re.fullmatch(names, name)), None)
