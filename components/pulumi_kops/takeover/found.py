"""A kOps cluster, as its state store and its account show it. Nothing here writes to either."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from pulumi_kops import layout
from pulumi_kops.adoption.finders import with_name_tag
from pulumi_kops.errors import KopsError
from pulumi_kops.ops.access import inventory
from pulumi_kops.ops.access.account import Account, tags_of
from pulumi_kops.ops.balancers import balancers
from pulumi_kops.ops.health.templates import Template, Templates
from pulumi_kops.takeover.store import CONFIG, CONFIG_MOVED_ASIDE, Folder


class KopsCluster:
    def __init__(self, aws: Account, name: str, state: str) -> None:
        if not re.fullmatch(r"s3://[a-z0-9][a-z0-9.-]+(/\S*)?", state):
            raise KopsError(
                f"--state: {state!r} is no state store in S3. Fix: give what kOps has in "
                "KOPS_STATE_STORE, such as s3://example-state."
            )
        self.aws, self.name = aws, name
        self.store = Folder(aws, f"{state.rstrip('/')}/{name}")
        if self.store.find(CONFIG) is None:
            moved = self.store.find(CONFIG_MOVED_ASIDE) is not None
            raise KopsError(
                f"{name} has left kOps. Fix: to give it to another stack, leave out --state."
                if moved
                else f"{state} has no cluster named {name}. Fix: give a name that `kops get "
                "clusters` lists, and check AWS_PROFILE."
            )

    # The state store

    @cached_property
    def config(self) -> Any:
        return self.store.document(CONFIG)

    @cached_property
    def applied(self) -> Any:
        """The Cluster document with every default, as `kops update` has last applied it."""
        return self.store.document("cluster-completed.spec")

    @cached_property
    def groups(self) -> dict[str, Any]:
        """The InstanceGroup documents."""
        found = (self.store.document(name) for name, _ in self.store.listing("instancegroup/"))
        return {each["metadata"]["name"]: each for each in found}

    @cached_property
    def ssh_keys(self) -> list[str]:
        files = self.key_store.listing("ssh/public/admin/")
        return [self.key_store.read(name).decode().strip() for name, _ in files]

    @cached_property
    def objects(self) -> list[Any]:
        """Those that the user has given kOps beside the spec."""
        name = "clusteraddons/default"
        return self.store.documents(name, self.store.find(name) or b"")

    @cached_property
    def addons(self) -> set[str]:
        """Without those that are listed only so that kOps removes their objects."""
        listed = self.store.document("addons/bootstrap-channel.yaml")["spec"]["addons"]
        return {each["name"] for each in listed if self.store.find(f"addons/{each['manifest']}")}

    @cached_property
    def key_store(self) -> Folder:
        return self._folder(self.applied["spec"].get("keyStore"), "pki")

    @cached_property
    def secret_store(self) -> Folder:
        return self._folder(self.applied["spec"].get("secretStore"), "secrets")

    @cached_property
    def etcd(self) -> dict[str, Any]:
        return {each["name"]: each for each in self.applied["spec"]["etcdClusters"]}

    def backups(self, etcd: str) -> Folder:
        stated = self.etcd[etcd].get("backups", {}).get("backupStore")
        return self._folder(stated, f"backups/etcd/{etcd}")

    def etcd_manifest(self, etcd: str) -> str:
        group = self.etcd[etcd]["etcdMembers"][0]["instanceGroup"]
        return self.store.read(f"manifests/etcd/{etcd}-{group}.yaml").decode()

    def etcd_version(self, etcd: str) -> str:
        """kOps runs the newest patch release that it has, whichever the spec names."""
        stated = str(self.etcd[etcd]["version"]).removeprefix("v")
        minor = re.escape(stated.rpartition(".")[0])
        image = re.search(rf"/etcd:v?({minor}\.\d+)", self.etcd_manifest(etcd))
        return image[1] if image else stated

    def _folder(self, stated: str | None, usual: str) -> Folder:
        return Folder(self.aws, stated or f"{self.store.url}/{usual}")

    # The account

    @cached_property
    def scaling_groups(self) -> dict[str, Any]:
        found = inventory.autoscaling_groups(self.aws, self.name)
        return {tags_of(each).get(layout.GROUP_TAG, ""): each for each in found}

    @cached_property
    def templates(self) -> dict[str, Template]:
        """What each group launches."""
        reader = Templates(self.aws)
        found = {name: reader.of_group(each) for name, each in self.scaling_groups.items()}
        return {name: template for name, template in found.items() if template}

    @cached_property
    def images(self) -> dict[str, Any]:
        """By group, of those that EC2 still offers."""
        ids = {name: template.data.get("ImageId", "") for name, template in self.templates.items()}
        wanted: Any = [{"Name": "image-id", "Values": sorted({*ids.values()}) or [""]}]
        listed = self.aws.ec2.describe_images(Filters=wanted, IncludeDeprecated=True)["Images"]
        by_id = {each["ImageId"]: each for each in listed if each["State"] == "available"}
        return {name: by_id[id_] for name, id_ in ids.items() if id_ in by_id}

    @cached_property
    def machines(self) -> Mapping[str, Any]:
        return {each["InstanceId"]: each for each in inventory.instances(self.aws, self.name)}

    @cached_property
    def volumes(self) -> list[tuple[inventory.EtcdVolume, Any]]:
        """Each also as EC2 describes it."""
        described = {each["VolumeId"]: each for each in inventory.volumes(self.aws, self.name)}
        return [(each, described[each.id]) for each in inventory.etcd_volumes(self.aws, self.name)]

    @cached_property
    def api_balancers(self) -> list[Any]:
        """kOps keeps one that it has replaced until `kops update cluster --prune`."""
        named = with_name_tag(balancers(self.aws), self.name, f"api.{self.name}")
        return [each.described for each in named]

    @property
    def api_addresses(self) -> list[str]:
        """The load balancer's private ones."""
        name = self.api_balancers[0]["LoadBalancerArn"].partition(":loadbalancer/")[2]
        own: Any = [{"Name": "description", "Values": [f"ELB {name}"]}]
        found = self.aws.ec2.describe_network_interfaces(Filters=own)["NetworkInterfaces"]
        return sorted(each["PrivateIpAddress"] for each in found)

    @property
    def hosted_zone_id(self) -> str:
        spec = self.applied["spec"]
        if "." not in (zone := str(spec["dnsZone"])):
            return zone
        private = spec.get("topology", {}).get("dns", {}).get("type") == "Private"
        listed = self.aws.route53.list_hosted_zones_by_name(DNSName=zone)["HostedZones"]
        for each in listed:
            if (each["Name"], each["Config"]["PrivateZone"]) == (f"{zone.rstrip('.')}.", private):
                return each["Id"].rpartition("/")[2]
        raise KopsError(f"Route 53 has no hosted zone {zone}. Fix: correct dnsZone in kOps.")

    @cached_property
    def roles(self) -> list[str]:
        """The names of the IAM roles that kOps has made for the cluster."""
        ownership = layout.OWNERSHIP_TAG_PREFIX + self.name
        pages = self.aws.iam.get_paginator("list_roles").paginate()
        # A name of 64 characters may have been shortened.
        names = (role["RoleName"] for page in pages for role in page["Roles"])
        likely = [name for name in names if name.endswith(f".{self.name}") or len(name) == 64]
        tags = (tags_of(self.aws.iam.list_role_tags(RoleName=name)) for name in likely)
        return [name for name, its in zip(likely, tags, strict=True) if ownership in its]
