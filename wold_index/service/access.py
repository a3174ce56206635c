"""Who may ask for what."""

import hashlib
import hmac
import re
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address

from starlette.datastructures import Headers
from starlette.types import Scope

from wold_index.checks import flag
from wold_index.errors import InvalidInputError
from wold_index.service.failures import Refusal

TOKEN_VARIABLE = "WOLD_INDEX_TOKEN"
_TOKEN = re.compile(r"[!-~]{12,1024}")
_HOST = re.compile(r"(?:\[(?P<six>[0-9a-f:.]+)\]|(?P<name>[a-z0-9._-]+?)\.?)(?::\d*)?", re.ASCII)


class Access:
    """Without a token, only this machine may ask, and only to read."""

    def __init__(self, token: str | None, writable: bool, hosts: Iterable[str]) -> None:
        self.writable, self.has_token = flag("writable", writable), token is not None
        self._hosts = {_host_name(host) for host in ([hosts] if isinstance(hosts, str) else hosts)}
        self._digest = _digest(token or "")
        if token is not None and not _TOKEN.fullmatch(token):
            raise InvalidInputError(
                "a token must be 12 to 1024 printable ASCII characters, without spaces"
            )
        others = sorted(host for host in self._hosts if not _is_loopback(host))
        if token is None and (writable or others):
            what = "writing" if writable else f"serving at {others[0]}"
            raise InvalidInputError(
                f"{what} needs a token: set {TOKEN_VARIABLE}, or give --token-file "
                "(token= in Python)"
            )

    def check_origin(self, scope: Scope) -> None:
        """Refuse what another site makes a browser send and, without a token, other machines."""
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        name = _name_in(host)
        # A site can point its own name at this server, but not an address.
        by_address = self.has_token and _address(name) is not None
        if not (_is_loopback(name) or name in self._hosts or by_address):
            detail = f"this server does not answer to the host {host!r:.80}: see --allow-host"
            raise Refusal(400, "wrong_host", detail)
        arrived_at = (scope.get("server") or [""])[0]
        if not (self.has_token or _is_loopback(arrived_at) or _address(arrived_at) is None):
            raise Refusal(403, "loopback_only", "without a token, this server is for loopback only")
        if scope["method"] not in ("GET", "HEAD") and _is_cross_site(headers, host):
            raise Refusal(403, "cross_site", "pages of other sites may not send requests here")

    def check_token(self, authorization: str, *, writes: bool) -> None:
        scheme, _, offered = authorization.partition(" ")
        right = hmac.compare_digest(_digest(offered.strip()), self._digest)
        if self.has_token and not (right and scheme.lower() == "bearer"):
            problem = "the token is wrong" if offered else "this server needs a token"
            raise Refusal(401, "token", f"{problem}: send 'Authorization: Bearer TOKEN'")
        if writes and not self.writable:
            raise Refusal(403, "read_only", "this server is read-only: see --writable")


def _digest(token: str) -> bytes:
    """Digests have one length, so comparing them does not give away the token's."""
    return hashlib.sha256(token.encode()).digest()


def _is_cross_site(headers: Headers, host: str) -> bool:
    if (site := headers.get("sec-fetch-site")) is not None:
        return site not in ("same-origin", "none")
    origin = headers.get("origin")
    return origin is not None and origin.lower().partition("://")[2] != host


def _name_in(host: str) -> str:
    """The name or address in a Host header, or nothing."""
    match = _HOST.fullmatch(host)
    return "" if match is None else match["six"] or match["name"]


def _host_name(host: str) -> str:
    if not (name := host if _address(host) else _name_in(host.lower())):
        raise InvalidInputError(f"a host must be a name or an address, not {host!r:.80}")
    return name


def _address(name: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(name)
    except ValueError:
        return None


def _is_loopback(name: str) -> bool:
    if name in ("127.0.0.1", "localhost"):
        return True
    return (address := _address(name)) is not None and address.is_loopback
