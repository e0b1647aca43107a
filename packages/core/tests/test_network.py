import random
from ipaddress import IPv4Address, ip_address

import pytest
from agent_skills_core import Network
from agent_skills_core.network import is_public, parse_rule, refusal_message

PRIVATE = """0.0.0.0 127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200 168.63.129.16 192.0.0.192
198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 fe80::1%eth0 fd00:ec2::254 fec0::1 ff0e::1 ::ffff:127.0.0.1 ::10.0.0.1
64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1::1 2001::1 2001:db8::1"""


@pytest.mark.parametrize("address", PRIVATE.split())
def test_the_default_refuses_what_is_not_public(address):
    assert not Network().allows("example.com", address, 80)


@pytest.mark.parametrize("address", ["93.184.216.34", "172.32.0.1", "2606:4700::1", "64:ff9b::808:808"])
def test_the_default_allows_the_internet(address):
    assert Network().allows("example.com", address, 80)


def test_an_address_is_judged_alike_in_each_of_its_forms():
    numbers = random.Random(6)
    for address in (IPv4Address(numbers.getrandbits(32)) for _ in range(500)):
        assert len({is_public(ip_address(f"{prefix}{address}")) for prefix in ("", "::ffff:", "64:ff9b::")}) == 1


@pytest.mark.parametrize(
    ("rule", "host", "address", "port", "allowed"),
    [
        ("127.0.0.1:8080", "localhost", "127.0.0.1", 8080, True),
        ("127.0.0.1:8080", "localhost", "127.0.0.1", 8081, False),
        ("10.0.0.0/8", "db", "::ffff:10.9.9.9", 1, True),
        ("10.0.0.0/8:443", "db", "11.0.0.1", 443, False),
        ("[::1]:80", "::1", "::1", 80, True),
        ("fd00::/8", "db", "fd00::5", 80, True),
        (" *.Corp.Example ", "a.b.corp.example.", "10.0.0.1", 80, True),
        ("*.corp.example", "evilcorp.example", "10.0.0.1", 80, False),
        ("*.corp.example", "corp.example", "10.0.0.1", 80, False),
        ("bücher.example", "xn--bcher-kva.example", "10.0.0.1", 80, True),
        ("public", "public", "10.0.0.1", 80, False),
        ("public:443", "example.com", "93.184.216.34", 80, False),
    ],
)
def test_rules(rule, host, address, port, allowed):
    assert Network(**Network(rule).to_json()).allows(host, address, port) is allowed


@pytest.mark.parametrize("rule", ["", "*", "https://a.example/x", "a:0", "a:70000", "10.0.0.1/8", "10.0.0", "a, b"])
def test_a_bad_rule_is_refused(rule):
    with pytest.raises(ValueError, match=r"write|port"):
        parse_rule(rule)


def test_a_list_of_names_needs_no_lookup_to_refuse():
    assert not Network(["a.example"]).may_resolve("b.example", 80)
    assert Network(["10.0.0.0/8"]).may_resolve("b.example", 80)


def test_a_refusal_gives_a_rule_that_works():
    assert Network(refusal_message("::1", 80).split('"')[1]).allows("::1", "::1", 80)
