"""What exists in AWS, where an update that failed may have left less than it asked for."""

from collections.abc import Callable, Mapping
from functools import cached_property

from semver import Version

from pulumi_kops import layout
from pulumi_kops.agent import records
from pulumi_kops.agent.config import NodeConfig
from pulumi_kops.agent.generations import ROTATION, Stages, stages_in
from pulumi_kops.agent.protocol import OBJECTS_KEY
from pulumi_kops.ops.access import inventory
from pulumi_kops.ops.access.account import Account, ignoring, tags_of
from pulumi_kops.ops.access.connection import Connection
from pulumi_kops.ops.access.record import parse_record
from pulumi_kops.ops.guard.keys import fingerprint, stored_keys
from pulumi_kops.ops.guard.outsiders import NodeGroups


class Living:
    """Asks AWS only for what is read."""

    def __init__(self, connect: Callable[[], Account], cluster: str, bucket: str) -> None:
        self._connect, self._cluster, self._bucket = connect, cluster, bucket

    @cached_property
    def volumes(self) -> dict[tuple[str, str], inventory.EtcdVolume]:
        found = inventory.etcd_volumes(self._connect(), self._cluster)
        return {(volume.etcd, volume.member): volume for volume in found}

    @cached_property
    def keys(self) -> Mapping[str, str]:
        """Their fingerprints."""
        return {name: fingerprint(text) for name, text in self._stored_keys.items()}

    @property
    def stages(self) -> Stages:
        return stages_in(self._stored_keys.get(ROTATION))

    @cached_property
    def cluster(self) -> Connection | None:
        """None if no update has left a record yet."""
        aws, url = self._connect(), f"s3://{self._bucket}/{layout.RECORD_KEY}"
        with ignoring("NoSuchBucket", "NoSuchKey"):
            stored = aws.s3.get_object(Bucket=self._bucket, Key=layout.RECORD_KEY)
            found = Connection(parse_record(stored["Body"].read(), url).handle)
            found.aws = aws
            return found
        return None

    @cached_property
    def _stored_keys(self) -> Mapping[str, str]:
        return stored_keys(self._connect(), self._bucket)

    @cached_property
    def has_run(self) -> bool:
        """Whether a machine was ever launched. A control plane leaves records in the bucket."""
        if self._tags:
            return True
        with ignoring("NoSuchBucket"):
            s3, prefix = self._connect().s3, layout.STATE_PREFIX
            listed = s3.list_objects_v2(Bucket=self._bucket, Prefix=prefix).get("Contents", [])
            return any(each["Key"] != OBJECTS_KEY for each in listed)  # which Pulumi stores
        return False

    @cached_property
    def minors(self) -> tuple[set[int], set[int]]:
        """The minor versions of the API servers' machines, and of the spec's workers."""
        servers: set[int] = set()
        workers: set[int] = set()
        for id_, tags in self._tags.items():
            if (version := tags.get(layout.VERSION_TAG)) and layout.NODE_GROUP_TAG not in tags:
                (servers if id_ in self.servers else workers).add(Version.parse(version).minor)
        return servers, workers

    @cached_property
    def node_groups(self) -> NodeGroups:
        return NodeGroups(self._connect(), self._cluster)

    @cached_property
    def servers(self) -> list[str]:
        marks = {layout.role_tag(role) for role in layout.SERVER_ROLES}
        return [id_ for id_, tags in self._tags.items() if marks & tags.keys()]

    @cached_property
    def node_pools(self) -> set[str]:
        """Karpenter's that have machines, the user's own too."""
        return {pool for tags in self._tags.values() if (pool := tags.get(layout.NODE_POOL_TAG))}

    @cached_property
    def server_configs(self) -> list[NodeConfig]:
        """What the servers booted with, as far as their user data tells."""
        return list(filter(None, map(self._config, self.servers)))

    @cached_property
    def _tags(self) -> dict[str, dict[str, str]]:
        found = inventory.instances(self._connect(), self._cluster)
        return {each["InstanceId"]: tags_of(each) for each in found}

    def _config(self, machine: str) -> NodeConfig | None:
        aws = self._connect()
        with ignoring("InvalidInstanceID.NotFound", "NoSuchKey", "NoSuchVersion"):
            answer = aws.ec2.describe_instance_attribute(InstanceId=machine, Attribute="userData")
            if boot := inventory.boot_file(answer.get("UserData", {}).get("Value", "")):
                named = boot["config"]
                stored = aws.s3.get_object(
                    Bucket=self._bucket, Key=named["key"], VersionId=named["version"]
                )
                return records.loads(NodeConfig, stored["Body"].read())
        return None
