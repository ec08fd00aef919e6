"""What the mock AWS tells the rest of the sandbox."""

from dataclasses import dataclass

CONTROL_PATH = "/_sandbox/"  # no bucket's name can start like this


@dataclass(frozen=True)
class Instance:
    id: str
    region: str
    zone: str
    type: str
    image_id: str
    architecture: str  # x86_64 or arm64
    subnet_id: str
    private_ip: str
    public_ip: str | None
    security_group_ids: list[str]
    profile_arn: str | None
    tags: dict[str, str]
    user_data: str  # base64


@dataclass(frozen=True)
class Volume:
    id: str
    region: str
    tags: dict[str, str]
    attached_to: str | None


@dataclass(frozen=True)
class Inventory:
    """The running instances and all volumes, in every region."""

    revision: int
    instances: list[Instance]
    volumes: list[Volume]


@dataclass(frozen=True)
class Target:
    instance_id: str
    port: int
