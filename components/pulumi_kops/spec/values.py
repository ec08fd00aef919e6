"""Kinds of single values. Each stays the plain `str` or `int` that the user wrote."""

import json
import re
from collections.abc import Callable
from decimal import Decimal
from ipaddress import ip_address, ip_network
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from pulumi_kops.masking import holds_login
from pulumi_kops.spec.problems import Invalid, closest, shown

_LONGEST_MATCHED = 4096  # so that no pattern can backtrack for long


def checked(parse: Callable[[str], object]) -> AfterValidator:
    """Accepts the texts that `parse` does not raise `Invalid` for."""

    def check(text: str) -> str:
        parse(text)
        return text

    return AfterValidator(check)


def pattern_check(pattern: str, what: str, example: str) -> Callable[[str], None]:
    def parse(text: str) -> None:
        if len(text) > _LONGEST_MATCHED or not re.fullmatch(pattern, text, re.ASCII):
            raise Invalid(f"{shown(text)} is not {what}", f"write it like {example}")

    return parse


def matching(pattern: str, what: str, example: str) -> AfterValidator:
    return checked(pattern_check(pattern, what, example))


def _check_no_login(url: str) -> None:
    if holds_login(url):
        fix = "serve the files from an s3:// URL, or to the machines' addresses without a password"
        raise Invalid("machines cannot log in with the user and password of a URL", fix)


def aws_id(prefix: str, what: str) -> AfterValidator:
    return matching(rf"{prefix}-[\w-]+", f"the id of {what}", f"{prefix}-0123456789abcdef0")


def check_cidr(text: str, version: int | None = None) -> None:
    try:
        network = ip_network(text, strict=False)
    except ValueError:
        network = None
    if network is None or version not in (None, network.version):
        kind = f"an IPv{version}" if version else "a"
        example = "2001:db8::/64" if version == 6 else "10.0.0.0/16"
        raise Invalid(f"{shown(text)} is not {kind} CIDR range", f"write it like {example}")
    address, _, length = text.partition("/")
    if not length.isdigit():
        raise Invalid(f"{shown(text)} has no prefix length", f"write {network}")
    if ip_address(address) != network.network_address:
        raise Invalid(f"{shown(text)} has host bits set", f"write {network}")


def _check_source(text: str) -> None:
    if not re.fullmatch(r"pl-\w+", text):
        check_cidr(text)


def _check_address(text: str) -> None:
    try:
        ip_address(text)
    except ValueError:
        raise Invalid(f"{shown(text)} is not an IP address", "write it like 10.0.0.5") from None


_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_DURATION_PART = r"([0-9]{1,12}(?:\.[0-9]{1,12})?)(ns|us|µs|ms|s|m|h)"


def seconds(duration: str) -> float:
    """The length of a Go duration, such as `1h30m`."""
    if not re.fullmatch(f"0|(?:{_DURATION_PART})+", duration):
        raise Invalid(f"{shown(duration)} is not a duration", "write it like 90s, 15m or 48h")
    return sum(float(n) * _SECONDS[unit] for n, unit in re.findall(_DURATION_PART, duration))


_FACTORS = {
    "m": Decimal("0.001"),
    "": Decimal(1),
    **{unit: Decimal(1000**power) for power, unit in enumerate("kMGTPE", 1)},
    **{f"{unit}i": Decimal(1024**power) for power, unit in enumerate("KMGTPE", 1)},
}


def amount(quantity: str) -> Decimal:
    """The number that a Kubernetes quantity, such as `200m` or `4Gi`, stands for."""
    match = re.fullmatch(r"([0-9]*\.[0-9]+|[0-9]+)([eE][-+]?[0-9]{1,2})?([a-zA-Z]*)", quantity)
    if not match or match[3] not in _FACTORS:
        raise Invalid(f"{shown(quantity)} is not a quantity", "write it like 2, 200m or 4Gi")
    return Decimal(match[1] + (match[2] or "")) * _FACTORS[match[3]]


def port_range(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,5})-([0-9]{1,5})", text)
    if not match or not 0 < int(match[1]) <= int(match[2]) < 65536:
        raise Invalid(f"{shown(text)} is not a range of ports", "write it like 30000-32767")
    return int(match[1]), int(match[2])


_STATEMENT_KEYS = ("Sid", "Effect", "Action", "NotAction", "Resource", "NotResource", "Condition")


def statements(policy: str) -> list[dict[str, Any]]:
    """The IAM statements in a JSON text."""
    example = '[{"Effect": "Allow", "Action": [...], "Resource": [...]}]'
    fix = f"write `|` after the key, and below it a JSON list such as {example}"
    try:
        parsed = json.loads(policy)
    except (ValueError, RecursionError) as error:
        raise Invalid(f"the policy is not JSON ({error})", fix) from None
    if isinstance(parsed, dict) and "Statement" in parsed:
        raise Invalid("this is a whole policy document", "keep only the list under Statement")
    if not isinstance(parsed, list) or not all(isinstance(item, dict) for item in parsed):
        raise Invalid("the policy is not a list of statements", fix)
    for number, statement in enumerate(parsed, 1):
        if unknown := [key for key in statement if key not in _STATEMENT_KEYS]:
            reason = f"statement {number} has the key {shown(unknown[0])}, which IAM refuses"
            meant = closest(unknown[0], _STATEMENT_KEYS)
            raise Invalid(reason, f"did you mean {meant}?" if meant else "delete it")
        if statement.get("Effect") not in ("Allow", "Deny"):
            raise Invalid(f"statement {number} has no Effect of Allow or Deny", fix)
        for part in ("Action", "Resource"):
            if (part in statement) == (f"Not{part}" in statement):
                raise Invalid(f"statement {number} needs one of {part} and Not{part}", fix)
    return parsed


def _number_as_text(value: Any) -> Any:
    return str(value) if type(value) in (int, float) else value


def _count_or_percent(value: Any) -> int | str:
    text = str(value)
    if not re.fullmatch(r"[0-9]{1,9}%?", text):
        raise Invalid(f"{shown(text)} is not a count or a percentage", "write it like 2 or 25%")
    return text if text.endswith("%") else int(text)


_LABEL = r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?"
DNS_NAME = rf"(?=.{{1,253}}$){_LABEL}(?:\.{_LABEL})*"

Count = Annotated[int, Field(ge=0)]
Positive = Annotated[int, Field(ge=1)]
Port = Annotated[int, Field(ge=1, le=65535)]
CountOrPercent = Annotated[int | str, BeforeValidator(_count_or_percent)]
NumberText = Annotated[str, BeforeValidator(_number_as_text)]
Quantity = Annotated[NumberText, checked(amount)]
Duration = Annotated[str, checked(seconds)]
PortRange = Annotated[str, checked(port_range)]

Cidr = Annotated[str, checked(check_cidr)]
Ipv4Cidr = Annotated[str, checked(lambda text: check_cidr(text, 4))]
CidrOrPrefixList = Annotated[str, checked(_check_source)]
DownloadUrl = Annotated[
    str, checked(_check_no_login), matching(r"(https?|s3)://[!-~]+", "a URL", "https://HOST/PATH")
]
Address = Annotated[str, checked(_check_address)]
DnsName = Annotated[str, matching(DNS_NAME, "a DNS name in lower case", "prod.example.com")]
Name = Annotated[
    str, matching(r"[A-Za-z0-9][\w.-]{0,252}", "a name of letters, digits and -._", "blue-1")
]

Arn = Annotated[
    str, matching(r"arn:[\w-]+:[\w-]+:[\w-]*:\w*:\S+", "an ARN", "arn:aws:SERVICE:REGION:ID:NAME")
]
SecurityGroupId = Annotated[str, aws_id("sg", "a security group")]
Policy = Annotated[str, checked(statements)]
