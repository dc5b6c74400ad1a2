"""Where libpq looks for what a URL leaves out: the service file, and then the environment."""

import configparser
from collections.abc import Mapping
from pathlib import Path

from everystep.store.url_parts import invalid

_VARIABLES = {
    "PGAPPNAME": "application_name",
    "PGCHANNELBINDING": "channel_binding",
    "PGCONNECT_TIMEOUT": "connect_timeout",
    "PGDATABASE": "dbname",
    "PGDATESTYLE": "datestyle",
    "PGGEQO": "geqo",
    "PGGSSDELEGATION": "gssdelegation",
    "PGGSSENCMODE": "gssencmode",
    "PGGSSLIB": "gsslib",
    "PGHOST": "host",
    "PGHOSTADDR": "hostaddr",
    "PGKRBSRVNAME": "krbsrvname",
    "PGLOADBALANCEHOSTS": "load_balance_hosts",
    "PGMINPROTOCOLVERSION": "min_protocol_version",
    "PGOPTIONS": "options",
    "PGPASSFILE": "passfile",
    "PGPASSWORD": "password",
    "PGPORT": "port",
    "PGREQUIREAUTH": "require_auth",
    "PGREQUIREPEER": "requirepeer",
    "PGREQUIRESSL": "requiressl",
    "PGSSLCERT": "sslcert",
    "PGSSLCERTMODE": "sslcertmode",
    "PGSSLCRL": "sslcrl",
    "PGSSLCRLDIR": "sslcrldir",
    "PGSSLKEY": "sslkey",
    "PGSSLMAXPROTOCOLVERSION": "ssl_max_protocol_version",
    "PGSSLMINPROTOCOLVERSION": "ssl_min_protocol_version",
    "PGSSLMODE": "sslmode",
    "PGSSLNEGOTIATION": "sslnegotiation",
    "PGSSLROOTCERT": "sslrootcert",
    "PGSSLSNI": "sslsni",
    "PGTARGETSESSIONATTRS": "target_session_attrs",
    "PGTZ": "timezone",
    "PGUSER": "user",
}
_SETTINGS = ("datestyle", "geqo", "timezone")  # for which "default" means no setting


class Keywords(dict[str, str]):
    """A connection's keywords from all three places, which remember where they were found."""

    def __init__(self, from_url: dict[str, str], environment: Mapping[str, str]) -> None:
        super().__init__(from_url)
        self._origins: dict[str, str] = {}
        named_by = "service" if "service" in self else "PGSERVICE"
        service_file = self.pop("servicefile", None) or environment.get("PGSERVICEFILE")
        if service := self.pop("service", None) or environment.get("PGSERVICE"):
            for name, value in _service(service, named_by, service_file, environment).items():
                self._fill(name, value, f"{name} in the service {service!r}")
        for variable, name in _VARIABLES.items():
            value = environment.get(variable, "")
            is_overruled = name == "requiressl" and "sslmode" in from_url
            if not (is_overruled or (name in _SETTINGS and value.lower() == "default")):
                self._fill(name, value, variable)

    def _fill(self, name: str, value: str, origin: str) -> None:
        if value and name not in self:
            self[name], self._origins[name] = value, origin

    def origin(self, name: str) -> str:
        """What to call the keyword in an error."""
        return self._origins.get(name, name)


def _service(
    service: str, named_by: str, given_file: str | None, environment: Mapping[str, str]
) -> dict[str, str]:
    home = Path(environment.get("HOME") or Path.home())
    system = Path(environment.get("PGSYSCONFDIR") or "/etc/postgresql-common")
    paths = [Path(given_file or home / ".pg_service.conf"), system / "pg_service.conf"]
    for path in paths:
        services = configparser.ConfigParser(
            delimiters="=", interpolation=None, strict=False, default_section=""
        )
        try:
            if path.exists() or (given_file and path is paths[0]):
                services.read_file(line.strip() for line in path.read_text().splitlines())
        except OSError as error:
            raise invalid(f"{named_by} needs the file {path}: {error.strerror}") from None
        except (configparser.Error, UnicodeError):  # whose text quotes a line of the file
            raise invalid(f"the service file {path} is not [name] and keyword=value") from None
        if services.has_section(service):
            return dict(services[service])
    raise invalid(f"{named_by} names {service!r}, which is in neither {paths[0]} nor {paths[1]}")
