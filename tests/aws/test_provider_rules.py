"""What AWS and Pulumi's provider insist on, and the sandbox does not."""

import pulumi
import pytest

from pulumi_kops import Cluster
from tests.planning import declared_by, example, planned

KMS = "arn:aws:kms:us-east-1:000000000000"


def with_etcd(**member):
    members = [{"name": "a", "instanceGroup": "control-plane-a", **member}]
    return {"etcdClusters": [{"name": name, "etcdMembers": members} for name in ("main", "events")]}


def options_of(kind, **changes):
    found = []

    def note(resource):
        if resource.type_.endswith(f":{kind}"):
            found.append(resource.opts)

    options = pulumi.ResourceOptions(transformations=[note])
    declared_by(lambda: Cluster("dev", example(**changes), options))
    return found[0]


def test_the_cloud_controller_puts_the_tag_without_which_it_may_create_nothing():
    declared = planned()
    [creation] = (
        statement
        for statement in declared.statements("masters.dev.example.com")
        if "elasticloadbalancing:CreateLoadBalancer" in statement["Action"]
    )
    config = declared.one("ConfigMap", "dev-cloud-controller-config")["data"]["cloud.conf"]

    assert creation["Condition"] == {
        "StringEquals": {"aws:RequestTag/KubernetesCluster": "dev.example.com"}
    }
    assert 'KubernetesClusterTag = "dev.example.com"' in config.splitlines()


@pytest.mark.parametrize(
    ("written", "arn"),
    [
        ("1234abcd", f"{KMS}:key/1234abcd"),
        ("alias/disks", f"{KMS}:alias/disks"),
        ("arn:aws:kms:us-east-1:111122223333:key/1", "arn:aws:kms:us-east-1:111122223333:key/1"),
    ],
)
def test_a_disks_key_reaches_the_provider_as_an_arn(written, arn):
    groups = {"nodes": {"rootVolumeEncryptionKey": written}}

    declared = planned(groups=groups, **with_etcd(kmsKeyId=written))

    [root] = declared.one("LaunchTemplate", "dev-nodes-template")["blockDeviceMappings"]
    assert root["ebs"]["kmsKeyId"] == arn
    assert {volume["kmsKeyId"] for volume in declared.inputs("Volume")} == {arn}


@pytest.mark.parametrize(
    ("key", "ignored"),
    [("alias/disks", ["kmsKeyId"]), (f"{KMS}:alias/disks", ["kmsKeyId"]), (f"{KMS}:key/1", None)],
)
def test_the_key_behind_an_alias_replaces_no_etcd_volume(key, ignored):
    assert options_of("Volume", **with_etcd(kmsKeyId=key)).ignore_changes == ignored


def test_an_account_that_encrypts_everything_replaces_no_etcd_volume():
    declared = planned(**with_etcd(encryptedVolume=False))

    assert "encrypted" not in declared.one("Volume", "dev-etcd-main-a-volume")


def test_a_target_group_outlives_its_listeners_move_to_a_new_one():
    assert options_of("TargetGroup").delete_before_replace is False


def test_a_listener_that_gives_up_tls_is_made_anew_on_its_port():
    options = options_of("Listener")

    assert (options.replace_on_changes, options.delete_before_replace) == (["protocol"], True)


def test_a_listener_is_told_the_default_timeout_since_it_would_keep_a_removed_one():
    assert {each["tcpIdleTimeoutSeconds"] for each in planned("prod").inputs("Listener")} == {350}
