import pytest

from tests.spec.support import migrated, spec_text


def migrate(more=(), **cluster):
    spec = migrated(spec_text(cluster=cluster, more=more))
    assert [str(warning) for warning in spec.warnings] == []
    return spec


def stated(spec, *keys):
    written = spec.cluster.spec.model_dump(mode="json", by_alias=True, exclude_unset=True)
    return {key: written.get(key) for key in keys}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            {
                "docker": {
                    "version": "17.03.2",
                    "dataRoot": "/data",
                    "registryMirrors": ["https://hub.corp"],
                    "insecureRegistry": "own.corp:5000",
                    "logOpt": ["max-size=10m", "max-file=5"],
                }
            },
            {
                "docker": None,
                "containerd": {
                    "root": "/data",
                    "registryMirrors": {
                        "docker.io": ["https://hub.corp"],
                        "own.corp:5000": ["http://own.corp:5000"],
                    },
                },
                "kubelet": {"containerLogMaxSize": "10Mi", "containerLogMaxFiles": 5},
            },
        ),
        (
            {
                "kubeAPIServer": {
                    "admissionControl": ["Initializers", "LimitRanger", "PodSecurityPolicy"],
                    "enableAdmissionPlugins": ["AlwaysPullImages,PodPreset"],
                    "authorizationMode": "AlwaysAllow",
                    "etcdServers": ["http://127.0.0.1:4001"],
                    "insecurePort": 8080,
                    "runtimeConfig": {"settings.k8s.io/v1alpha1": "true", "api/all": "true"},
                    "featureGates": {"TTLAfterFinished": "true", "AllAlpha": "false"},
                }
            },
            {
                "kubeAPIServer": {
                    "enableAdmissionPlugins": ["AlwaysPullImages", "LimitRanger"],
                    "authorizationMode": "Node,RBAC",
                    "runtimeConfig": {"api/all": True},
                    "featureGates": {"AllAlpha": False},
                }
            },
        ),
        (
            {
                "kubeControllerManager": {
                    "podEvictionTimeout": "1m0s",
                    "horizontalPodAutoscalerDownscaleDelay": "2m",
                    "clusterCIDR": "100.112.0.0/12",
                }
            },
            {
                "kubeControllerManager": {"horizontalPodAutoscalerDownscaleStabilization": "2m"},
                "kubeAPIServer": {
                    "defaultNotReadyTolerationSeconds": 60,
                    "defaultUnreachableTolerationSeconds": 60,
                },
                "podCIDR": "100.112.0.0/12",
            },
        ),
        (
            {
                "masterKubelet": {
                    "registerSchedulable": False,
                    "podInfraContainerImage": "own.corp/pause:3",
                    "experimental_allowed_unsafe_sysctls": ["net.*"],
                    "hostnameOverride": "@aws",
                }
            },
            {
                "masterKubelet": {
                    "taints": ["unschedulable:NoSchedule"],
                    "allowedUnsafeSysctls": ["net.*"],
                },
                "containerd": {"sandboxImage": "own.corp/pause:3"},
            },
        ),
        (
            {"hooks": [{"requires": ["docker.service"], "manifest": "ExecStart=/bin/true"}]},
            {"hooks": [{"requires": ["containerd.service"], "manifest": "ExecStart=/bin/true"}]},
        ),
    ],
    ids=["docker", "api-server", "controller-manager", "kubelet", "hooks"],
)
def test_old_settings_become_todays(old, new):
    assert stated(migrate(**old), *new) == new


def test_an_old_scheduler_document_gets_todays_version():
    old = {
        "apiVersion": "kubescheduler.config.k8s.io/v1beta2",
        "kind": "KubeSchedulerConfiguration",
    }

    [document] = migrate([old]).objects

    assert document["apiVersion"] == "kubescheduler.config.k8s.io/v1"
