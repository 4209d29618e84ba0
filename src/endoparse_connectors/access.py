"""Decides which senders may connect. An AE title is not enough, as any sender can claim any."""

import logging
import re
import socket
import ssl
from collections.abc import Collection
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path
from typing import NamedTuple, Self

Address = IPv4Address | IPv6Address
_log = logging.getLogger(__name__)


class Sender(NamedTuple):
    # None for a sender of HL7.
    ae_title: str | None
    address: Address

    @classmethod
    def parse(cls, text: str) -> Self:
        ae_title, _, address = text.rpartition("@")
        try:
            if re.fullmatch(r"[ -\[\]-~]{1,16}", ae_title.strip()):
                return cls(ae_title.strip(), parse_address(address))
        except ValueError:
            pass
        raise ValueError("--allow is an AE title and an IP address, such as ROOM1@192.0.2.7")

    @classmethod
    def from_address(cls, text: str) -> Self:
        try:
            return cls(None, parse_address(text))
        except ValueError:
            raise ValueError("--allow is an IP address, such as 192.0.2.7") from None


def parse_address(text: str) -> Address:
    address = ip_address(text.partition("%")[0])
    # A listener on an IPv6 address sees an IPv4 sender as ::ffff:a.b.c.d.
    return getattr(address, "ipv4_mapped", None) or address


@dataclass(frozen=True)
class AccessPolicy:
    """A sender must be in `senders` if any are listed, and must pass TLS if `tls` is set."""

    host: str
    senders: Collection[Sender]
    tls: ssl.SSLContext | None

    def __post_init__(self) -> None:
        try:
            is_loopback = parse_address(self.host).is_loopback
        except ValueError:
            raise ValueError("--host is an IP address, such as 127.0.0.1") from None
        if not (is_loopback or self.senders or self.tls):
            raise ValueError(
                f"on {self.host} anyone could send; give --tls-cert, --tls-key and "
                "--tls-client-ca, or name each sender with --allow"
            )

    def admits_address(self, address: str) -> bool:
        return not self.senders or parse_address(address) in {each.address for each in self.senders}

    def accept(self, connection: socket.socket, address: str) -> socket.socket | None:
        """The connection, within TLS if that is set. None if it was refused and closed."""
        try:
            if not self.admits_address(address):
                raise PermissionError("its address is not allowed")
            return self.tls.wrap_socket(connection, server_side=True) if self.tls else connection
        except OSError as error:
            _log.warning("refused a connection from %s: %s", address, error)
            connection.close()
            return None

    def admits(self, ae_title: str, address: str) -> bool:
        return not self.senders or Sender(ae_title.strip(), parse_address(address)) in self.senders


def mutual_tls(cert: Path | None, key: Path | None, ca: Path | None) -> ssl.SSLContext | None:
    if not (cert or key or ca):
        return None
    if not (cert and key and ca):
        raise ValueError("--tls-cert, --tls-key and --tls-client-ca go together")
    try:
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=ca)
        tls.load_cert_chain(cert, key)
    except OSError as error:
        raise ValueError(f"the TLS files cannot be used: {error}") from error
    tls.verify_mode = ssl.CERT_REQUIRED
    return tls
