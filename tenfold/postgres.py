"""What Tenfold's own database and a SQL source both need of a Postgres URL."""

import os
import re

from sqlalchemy import URL, make_url

SEVERAL_HOSTS = re.compile(r"([^/]+//(?:[^@/]*@)?)([^@/?]*,[^@/?]*)((?:[/?][^@]*)?)")
HOST_AND_PORT = re.compile(r"\[?(.*?)]?(?::(\d+))?")


def postgres_url(text: str) -> URL:
    """Takes several hosts, as libpq does, and keeps the password from an unverified server."""
    if several := SEVERAL_HOSTS.fullmatch(text):
        found = [HOST_AND_PORT.fullmatch(each) for each in several[2].split(",")]
        hosts, ports = zip(*(each.groups("5432") for each in found if each), strict=True)
        url = make_url(several[1] + several[3])
        url = url.update_query_dict({"host": ",".join(hosts), "port": ",".join(ports)})
    else:
        url = make_url(text)
    mode = url.query.get("sslmode") or os.environ.get("PGSSLMODE")
    if not mode and "sslrootcert" in url.query:  # libpq would still settle for no TLS at all.
        url = url.update_query_dict({"sslmode": (mode := "verify-full")})
    chosen = "require_auth" in url.query or "PGREQUIREAUTH" in os.environ
    if mode not in ("verify-ca", "verify-full") and not chosen:
        # Whoever answers could otherwise ask for the password in the clear, and get it.
        url = url.update_query_dict({"require_auth": "!password"})
    return url.set(drivername="postgresql+psycopg")
