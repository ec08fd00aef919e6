"""The check for room before a drain keeps a pod in the zone of its volume."""

import pytest

from pulumi_kops.ops.health.survey import Surveyor
from pulumi_kops.ops.roll.room import Room
from tests.ops.world import World


def volume_in(zone):
    need = {"key": "topology.ebs.csi.aws.com/zone", "operator": "In", "values": [zone]}
    spec = {
        "claimRef": {"namespace": "default", "name": "data"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [need]}]}},
    }
    return {"spec": spec, "status": {"phase": "Bound"}}


@pytest.mark.parametrize(("zone_of_the_rest", "stranded"), [("a", 0), ("b", 1)])
def test_a_pod_has_room_only_in_its_volumes_zone(zone_of_the_rest, stranded):
    world = World(1)
    leaving = world.of("nodes")[0].id
    for name, node in world.kubernetes.nodes.items():
        zone = "a" if name == leaving else zone_of_the_rest
        node["metadata"]["labels"] = {"topology.kubernetes.io/zone": zone}
    pod = world.kubernetes.add_pod("database", leaving)
    pod["spec"]["volumes"] = [{"persistentVolumeClaim": {"claimName": "data"}}]
    world.kubernetes.volumes = [volume_in("a")]
    cluster = world.connect()
    survey = Surveyor(cluster).look()

    lacking = Room(cluster, survey).lacking_for([m for m in survey.machines() if m.id == leaving])

    assert ["default/database" in line for line in lacking] == [True] * stranded
