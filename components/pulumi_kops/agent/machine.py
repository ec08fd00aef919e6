"""What every step knows of the machine that it runs on."""

from dataclasses import dataclass
from functools import cached_property

from pulumi_kops import layout
from pulumi_kops.agent.aws.ec2 import Instance
from pulumi_kops.agent.aws.s3 import Bucket
from pulumi_kops.agent.aws.session import Session
from pulumi_kops.agent.config import NodeConfig
from pulumi_kops.agent.errors import Waiting


@dataclass(frozen=True)
class Machine:
    config: NodeConfig
    session: Session

    @property
    def bucket(self) -> Bucket:
        return Bucket(self.session, self.config.cluster.bucket)

    @property
    def id(self) -> str:
        return self.session.imds.identity.instance_id

    @property
    def api_name(self) -> str:
        return layout.internal_api_name(self.config.cluster.name)

    @cached_property
    def instance(self) -> Instance:
        """As the metadata service tells it, so without tags."""
        imds = self.session.imds
        return Instance(
            id=self.id,
            state="running",
            zone=imds.identity.zone,
            private_ip=imds.find("meta-data/local-ipv4"),
            public_ip=imds.find("meta-data/public-ipv4") or None,
            ipv6=imds.get("meta-data/ipv6") if self.config.cluster.ipv6 else None,
            private_dns_name=(imds.find("meta-data/local-hostname") or "").split(" ")[0] or None,
            tags={},
        )

    @property
    def address(self) -> str:
        if address := self.instance.ipv6 or self.instance.private_ip:
            return address
        raise Waiting("the metadata service gives no address")
