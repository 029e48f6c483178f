"""Which addresses a command and its children try to reach, as strace sees them."""

import ipaddress
import re

ADDRESS = re.compile(r'sin6?_port=htons\((\d+)\).*?(?:inet_addr\(|AF_INET6, )"([^"]+)"')


def watching(log):
    """Goes before a command, which stays the process that was started."""
    return ["strace", "-Dfqq", "--seccomp-bpf", "-e", "connect,sendto,sendmsg,sendmmsg", "-o", log]


def watching_offline(log):
    """The same where only loopback exists, so that a fault reaches nobody."""
    return ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-", *watching(log)]


def beyond_loopback(log):
    """A name lookup counts too, wherever the resolver is."""

    def is_local(port, text):
        address = ipaddress.ip_address(text)
        return (getattr(address, "ipv4_mapped", None) or address).is_loopback and port != "53"

    return [call for call in log.read_text().splitlines() if not all(is_local(*to) for to in ADDRESS.findall(call))]
