"""A simulated cluster in which some machines are kOps'."""

from pulumi_kops import layout
from pulumi_kops.ops.access.handle import TakeoverStage
from pulumi_kops.takeover.legacy import EtcdTrust, KopsTemplate, Legacy
from pulumi_kops.takeover.stages import Stage
from tests.ops.fake_aws import FakeAws, Refusal
from tests.ops.fake_kubernetes import FakeKubernetes, answer
from tests.ops.world import NAME, Template, World

KOPS = "kops"  # as a template's revision
SEATS = ("control-plane-c", "control-plane-b", "control-plane-a")


def legacy_of(seats=SEATS, groups=("nodes",), **changes):
    usual = {
        "stage": "imported",
        "store": f"s3://state/{NAME}",
        "seats": seats,
        "templates": {g: KopsTemplate(id=f"lt-{g}", version="7") for g in (*seats, *groups)},
        "etcd": dict.fromkeys(("main", "events"), EtcdTrust(peers_ca="CA", bridge="BRIDGE")),
        "addons": [],
        "roles": [],
        "settled": {},
    }
    return Legacy(**usual | changes)


def stage(text):
    return Stage.parse(text, SEATS, NAME)


class _Aws(FakeAws):
    recorded = None
    """The addresses in the API's internal record; by default every control plane's."""

    def _template_tags(self, template):
        return {} if template.revision == KOPS else super()._template_tags(template)

    def _report(self, key):
        group = key.removeprefix(f"{layout.STATE_PREFIX}reports/").removesuffix(".json")
        if all(each.template.revision == KOPS for each in self.world.of(group)):
            raise Refusal("NoSuchKey")
        return super()._report(key)

    def delete_object(self, Key, **_):
        self.objects.pop(Key, None)

    def list_resource_record_sets(self, StartRecordName, **_):
        values = [{"Value": each} for each in self.recorded or ["172.20.0.9"]]
        record = {"Name": f"{StartRecordName}.", "Type": "A", "ResourceRecords": values}
        return {"ResourceRecordSets": [record]}


class _Kubernetes(FakeKubernetes):
    def register(self, instance):
        super().register(instance)
        if instance.is_control_plane and instance.id in self.nodes:
            pod = self.add_pod("server", instance.id, "kube-system", critical=True)
            pod["metadata"]["name"] = f"kube-apiserver-{instance.id}"
            pod["metadata"]["annotations"] = {"kubernetes.io/config.mirror": "yes"}

    def _send(self, method, path, body, query):
        if not path.endswith("/leases"):
            return super()._send(method, path, body, query)
        world = self.world
        leases = [
            {"metadata": {"name": each.id}, "spec": {"renewTime": str(world.now * is_writing)}}
            for each in world.of("control-plane")
            for is_writing in [each.works and each.id not in world.not_writing]
        ]
        return answer({"items": leases, "metadata": {}})


class MovingWorld(World):
    def __init__(self):
        self.not_writing = set()
        super().__init__()
        self.aws, self.kubernetes = _Aws(self), _Kubernetes(self)
        self.instances.clear()
        for group in self.groups.values():
            group.templates = [Template(KOPS)]
        self.settle()
        self.declare("imported")

    def declare(self, text, **template):
        """What an update does before it comes to the machines."""
        self.stage = stage(text)
        moved = [name for name in self.groups if self.stage.has_moved(name)]
        for name, group in self.groups.items():
            if (name in moved) == (group.templates[-1].revision == KOPS):
                group.templates.append(Template(**template) if name in moved else Template(KOPS))
        following = None if self.stage.is_last else str(self.stage.beside(1))
        self.settings["takeover"] = TakeoverStage(
            stage=text, next=following, moved_groups=moved, kept_addons=["cilium"]
        )

    def kinds(self, prefix="control-plane"):
        ordered = sorted(self.of(prefix), key=lambda each: each.group.name)
        return " ".join(KOPS if each.template.revision == KOPS else "ours" for each in ordered)
