"""What real agents do for callers and for people."""

import json

import pytest

from pulumi_kops import layout
from pulumi_kops.agent import protocol, records
from pulumi_kops.agent.config import LiveObjects
from pulumi_kops.kube_objects import kube_object
from tests import callers

pytestmark = pytest.mark.machines


@pytest.fixture(scope="module")
def name(cluster):
    return cluster.instances()[cluster.machines()[0]].tags[layout.CLUSTER_TAG]


@pytest.mark.parametrize("caller", callers.RIGHTS)
def test_a_published_certificate_is_under_the_kms_key_and_has_its_rights(cluster, name, caller):
    sandbox, key = cluster.sandbox, protocol.credentials_key(caller)

    stored = sandbox.cloud.client("s3").head_object(
        Bucket=callers.bucket_of(sandbox, name), Key=key
    )

    assert stored["SSEKMSKeyId"]
    assert (
        callers.rights(sandbox, callers.published(sandbox, name, caller))
        == (callers.RIGHTS[caller])
    )


def test_a_named_administrator_needs_no_stack_and_has_every_right(cluster, name):
    person = ("--user=ann", "--group=kubeadm:cluster-admins")

    kubeconfig = cluster.command("kubeconfig", *person, f"--cluster={name}", "--region=us-east-1")

    assert {"secrets", "delete pod"} < callers.rights(cluster.sandbox, kubeconfig)


def test_live_objects_come_and_go(cluster, name):
    s3, bucket = cluster.sandbox.cloud.client("s3"), callers.bucket_of(cluster.sandbox, name)

    def applied(live):
        s3.put_object(Bucket=bucket, Key=protocol.OBJECTS_KEY, Body=records.dumps(live))
        s3.put_object(Bucket=bucket, Key=protocol.WAKE_KEY, Body=json.dumps({"id": live.digest}))
        receipt = f"{protocol.RECEIPTS}/{protocol.RECEIPT}"
        cluster.until(lambda: cluster.api.request("GET", receipt)["data"]["live"] == live.digest)
        listed = cluster.api.request("GET", protocol.RECEIPTS)["items"]
        return [each["data"] for each in listed if each["metadata"]["name"] == "people"]

    people = kube_object("ConfigMap", "people", data={"ann": "support"})

    assert applied(LiveObjects((people,), digest="first")) == [{"ann": "support"}]
    assert applied(LiveObjects()) == []
