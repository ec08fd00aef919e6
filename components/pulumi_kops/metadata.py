"""What a program on one of the cluster's machines can learn of its cloud."""

from collections.abc import Iterator
from functools import cached_property

from pulumi_kops import layout
from pulumi_kops.agent.aws import ec2
from pulumi_kops.agent.aws.ec2 import Instance
from pulumi_kops.agent.aws.session import Session
from pulumi_kops.agent.errors import AgentError

__all__ = ["Instance", "Metadata", "NotFound"]

_ELB_VERSION = "2015-12-01"
_TAGS_PER_CALL = 20


class NotFound(AgentError, LookupError):
    """The cluster has no such thing."""


class Metadata:
    """Asks the instance metadata service and AWS, with the machine's own role."""

    @cached_property
    def _session(self) -> Session:
        return Session()

    def this_instance(self) -> Instance:
        instance_id = self._session.imds.identity.instance_id
        if found := ec2.instance(self._session, instance_id):
            return found
        raise NotFound(f"EC2 does not list this instance, {instance_id}, yet")

    def uid(self) -> str:
        """What tells this cluster's resources from all others in the account: their tag."""
        return self._uid

    @cached_property
    def _uid(self) -> str:
        if cluster := self.this_instance().cluster:
            return cluster
        raise NotFound(f"this instance has no {layout.CLUSTER_TAG} tag")

    def instances(self) -> Iterator[Instance]:
        """The cluster's running instances. Pages are fetched as they are needed."""
        filters = {f"tag:{layout.CLUSTER_TAG}": [self.uid()], "instance-state-name": ["running"]}
        return ec2.instances(self._session, filters)

    def instance(self, provider_id: str) -> Instance:
        """One of the cluster's instances, in any state, by `aws:///<zone>/<id>` or by id."""
        found = ec2.instance(self._session, provider_id.rpartition("/")[2])
        if found and found.cluster == self.uid():
            return found
        raise NotFound(f"cluster {self.uid()} has no instance {provider_id}")

    def load_balancer_endpoint(self) -> tuple[str, int]:
        """The DNS name and port of the API's load balancer."""
        wanted = {layout.CLUSTER_TAG: self.uid(), layout.LOAD_BALANCER_TAG: "api"}
        for name, tags in self._load_balancers():
            if wanted.items() <= tags.items():
                return name, layout.API_PORT
        raise NotFound(f"cluster {self.uid()} has no load balancer for its API")

    def _load_balancers(self) -> Iterator[tuple[str, dict[str, str]]]:
        paging = {"PageSize": str(_TAGS_PER_CALL)}
        while True:
            page = self._session.query(
                "elasticloadbalancing:DescribeLoadBalancers", _ELB_VERSION, paging
            )
            names = {
                each.findtext("LoadBalancerArn", ""): each.findtext("DNSName", "")
                for each in page.iterfind(".//LoadBalancers/member")
            }
            if names:
                arns = {f"ResourceArns.member.{n}": arn for n, arn in enumerate(names, 1)}
                tagged = self._session.query(
                    "elasticloadbalancing:DescribeTags", _ELB_VERSION, arns
                )
                for each in tagged.iterfind(".//TagDescriptions/member"):
                    pairs = each.iterfind("Tags/member")
                    tags = {tag.findtext("Key", ""): tag.findtext("Value", "") for tag in pairs}
                    yield names[each.findtext("ResourceArn", "")], tags
            if not (marker := page.findtext(".//NextMarker")):
                return
            paging["Marker"] = marker
