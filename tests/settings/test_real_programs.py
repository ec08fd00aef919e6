"""Our tables and what we render, against the real programs of each Kubernetes."""

import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from pulumi_kops.node.settings.control_plane import SCHEDULER_CONFIG
from pulumi_kops.sandbox import tools
from pulumi_kops.spec.machine import features
from pulumi_kops.spec.machine.common import CIPHER_SUITES
from pulumi_kops.spec.machine.rules.flags import controller_names
from tests.settings import binaries, fields
from tests.settings.situations import VALUES
from tests.settings.support import Machine, control_plane
from tests.spec.support import loaded

pytestmark = pytest.mark.engine

_BLOCKS = ("kubeAPIServer", "kubeControllerManager", "kubeScheduler", "kubeProxy", "kubelet")
# The values that have to agree with others. None leaves out one of two that compete.
_AGREEING = {
    "kubeAPIServer": {
        "authenticationConfigFile": None,
        "authorizationMode": "Node,Webhook,RBAC",
        "disableAdmissionPlugins": ["AlwaysDeny"],
        "enableAdmissionPlugins": ["AlwaysPullImages"],
        "oidcCAFile": None,
        "oidcIssuerURL": "https://127.0.0.1:2",
        "serviceClusterIPRange": None,
    },
    "kubeControllerManager": {"clusterCIDR": None},
    "kubeScheduler": {"qps": None, "burst": None},
    "kubeProxy": {"enabled": True, "proxyMode": "ipvs", "ipvsMinSyncPeriod": "1s"},
    "kubelet": {
        "cgroupRoot": "/",
        "clusterDNS": "100.64.0.10",
        "eventQPS": None,
        "featureGates": {"CustomCPUCFSQuotaPeriod": True, "KubeletCrashLoopBackOffMax": True},
        "maxParallelImagePulls": 1,
        "readOnlyPort": 10255,
    },
}


def _everything():
    """Every field of the components, each with a value."""
    changes = {}
    for field in fields.FIELDS:
        _, block, *keys = field.path.split(".")
        if field.path.startswith("Cluster.") and block in _BLOCKS and "[]" not in field.path:
            given = [v for pattern, v in VALUES.items() if re.search(f"{pattern}$", field.path)]
            value = (given or fields.samples(field.shape, 1, field.default))[0]
            changes[field.path] = _AGREEING[block].get(keys[0], value)
    changes |= {
        f"Cluster.{b}.leaderElection.leaderElectResourceLock": "leases" for b in _BLOCKS[1:3]
    }
    changes |= {f"Cluster.{b}.leaderElection.leaderElectRetryPeriod": "1s" for b in _BLOCKS[1:3]}
    return changes | {
        "Cluster.kubeAPIServer.env": [{"name": "GOGC", "value": "50"}],
        "Cluster.kubeDNS": {"cpuRequest": "2", "upstreamNameservers": ["10.0.0.2"]},
    }


@pytest.fixture(scope="module", params=binaries.VERSIONS)
def version(request):
    return request.param


@pytest.fixture(scope="module")
def programs(version):
    return binaries.programs(version)


@pytest.fixture(scope="module")
def machine(version):
    documents = fields.documents_with(_everything(), {"Cluster.kubernetesVersion": version})
    return Machine(loaded(yaml.safe_dump_all(documents)), "cp")


def _kubeadm_config(machine, folder):
    plane = machine.config.control_plane
    (folder / "patches").mkdir()
    for name, patch in plane.patches.items():
        (folder / "patches" / f"{name}.json").write_text(json.dumps(patch))
    own = {
        "apiVersion": plane.cluster_configuration["apiVersion"],
        "kind": "InitConfiguration",
        "localAPIEndpoint": {"advertiseAddress": "192.0.2.1"},
        "nodeRegistration": {"name": "i-1", "criSocket": f"unix://{folder}/none.sock"},
        "patches": {"directory": str(folder / "patches")},
    }
    cluster = plane.cluster_configuration | {"certificatesDir": str(folder / "pki")}
    documents = [own, cluster, machine.config.addons.kube_proxy, machine.kubelet]
    (folder / "config.yaml").write_text("\n---\n".join(json.dumps(d, indent=1) for d in documents))
    return f"--config={folder}/config.yaml"


def test_the_gates_are_those_of_our_table(version, programs):
    assert binaries.feature_gates(programs) == features.feature_gates(int(version.split(".")[1]))


def test_the_admission_plugins_are_those_of_our_table(version, programs):
    minor = int(version.split(".")[1])

    assert binaries.admission_plugins(programs) == features.admission_plugins(minor)


def test_the_controllers_and_cipher_suites_are_those_of_our_tables(version, programs):
    _, text = binaries.run(programs / "kube-controller-manager", "--help")
    ours = controller_names(int(version.split(".")[1]))
    listed = set(re.search(r"All controllers: (.*)", text)[1].split(", "))
    flags = (f"--controllers={','.join(ours)},none", "--secure-port=0", "--kubeconfig=/none")

    _, refusal = binaries.run(programs / "kube-controller-manager", *flags)

    assert listed <= ours
    assert re.findall(r"([\w-]+)\W+is not in the list of known", refusal) == ["none"]
    assert set(re.findall(r"TLS_\w+", text)) == CIPHER_SUITES


def test_kubeadm_knows_every_key_of_its_own_the_kubelets_and_kube_proxys(
    machine, programs, tmp_path
):
    status, text = binaries.run(
        programs / "kubeadm", "config", "validate", _kubeadm_config(machine, tmp_path)
    )

    assert (status, re.findall("unknown field.*", text)) == (0, []), text


def test_each_program_takes_every_flag_that_kubeadm_gives_it(
    machine, programs, tmp_path, monkeypatch
):
    monkeypatch.setenv("KUBEADM_INIT_DRYRUN_DIR", str(tmp_path))
    phase = ("init", "phase", "control-plane", "all", "--dry-run")
    status, text = binaries.run(programs / "kubeadm", *phase, _kubeadm_config(machine, tmp_path))
    assert status == 0, text
    pods = [yaml.safe_load(path.read_text()) for path in tmp_path.rglob("kube-*.yaml")]
    containers = [pod["spec"]["containers"][0] for pod in pods]
    commands = [[*each["command"], *each.get("args", ())] for each in containers]
    commands.append(["kubelet", *machine.config.kubelet.flags])

    # Flags are parsed, values and all, before `--help` ends the run.
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda c: binaries.run(programs / c[0], *c[1:], "--help"), commands))

    assert [text[:300] for status, text in runs if status] == []
    assert len(runs) == 4
    assert {each["resources"]["limits"]["cpu"] for each in containers} == {"2"}


def test_the_patches_fit_kubeadms_manifests(machine, programs, tmp_path):
    config, addons = _kubeadm_config(machine, tmp_path), machine.config.addons
    for name in addons.from_kubeadm:
        command = [programs / "kubeadm", "init", "phase", "addon", name, "--print-manifest", config]
        printed = subprocess.check_output(command, text=True)
        # kubeadm mixes its notes into the output, and leaves the line break after `---` out.
        (tmp_path / f"{name}.yaml").write_text(re.sub(r"(?m)^(\[patches.*|---)", "---\n", printed))
    kustomization = {
        "resources": [f"{name}.yaml" for name in addons.from_kubeadm],
        "patches": [{"patch": json.dumps(patch)} for patch in addons.patches],
    }
    (tmp_path / "kustomization.yaml").write_text(json.dumps(kustomization))

    kubectl = tools.install(tools.TOOLS, print) / "bin" / "kubectl"
    text = subprocess.check_output([kubectl, "kustomize", tmp_path])

    found = {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(text)}
    assert "forward . 10.0.0.2" in found["ConfigMap", "coredns"]["data"]["Corefile"]
    for workload in (("Deployment", "coredns"), ("DaemonSet", "kube-proxy")):
        [container] = found[workload]["spec"]["template"]["spec"]["containers"]
        assert container["resources"]["requests"]["cpu"] == "2"
        assert container["volumeMounts"]


def test_the_scheduler_reads_its_configuration(version, programs, tmp_path):
    document = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "percentageOfNodesToScore": 37,
    }
    machine = control_plane([document], kubernetesVersion=version, kubeScheduler={"qps": "3.5"})
    config = json.loads(machine.files[SCHEDULER_CONFIG].content)
    config["clientConnection"].pop("kubeconfig")
    (tmp_path / "in.json").write_text(json.dumps(config))

    with binaries.unanswered_url() as url:
        status, text = binaries.run(
            programs / "kube-scheduler",
            *(f"--config={tmp_path}/in.json", f"--write-config-to={tmp_path}/out.yaml"),
            *(f"--master={url}", "--secure-port=0"),
        )

    assert status == 0, text
    read = yaml.safe_load((tmp_path / "out.yaml").read_text())
    assert (read["percentageOfNodesToScore"], read["clientConnection"]["qps"]) == (37, 3.5)
    assert read["enableProfiling"] is False


# These programs check a file only on their way to running. They list all its faults, so one that
# is planted stops them and shows that there is no other.


@pytest.mark.parametrize("program", ["kubelet", "kube-proxy"])
def test_the_node_programs_find_no_fault_in_their_values(program, machine, programs, tmp_path):
    config = machine.kubelet if program == "kubelet" else machine.config.addons.kube_proxy
    (tmp_path / "config.json").write_text(json.dumps(config | {"oomScoreAdj": 5000}))

    _, text = binaries.run(programs / program, f"--config={tmp_path}/config.json")

    faults = re.findall(r"invalid configuration: (\w+)|(\w+): Invalid value", text)
    assert {"".join(fault).lower() for fault in faults} == {"oomscoreadj"}, text[-1500:]


def test_the_api_server_takes_our_apis_and_authentication(version, machine, programs, tmp_path):
    apis = ",".join(f"{api}=true" for api in features.api_versions(int(version.split(".")[1])))
    config = machine.authentication
    planted = config["jwt"][0] | {"issuer": {"url": "https://127.0.0.1", "audiences": []}}
    (tmp_path / "auth.json").write_text(json.dumps(config | {"jwt": [*config["jwt"], planted]}))
    binaries.run("openssl", "genrsa", "-out", tmp_path / "sa.key", "2048")

    with binaries.unanswered_url() as etcd:
        _, text = binaries.run(
            programs / "kube-apiserver",
            *(f"--authentication-config={tmp_path}/auth.json", f"--cert-dir={tmp_path}"),
            *(f"--etcd-servers={etcd}", "--service-account-issuer=https://127.0.0.1:1"),
            *(f"--service-account-{key}-file={tmp_path}/sa.key" for key in ("key", "signing-key")),
            *("--bind-address=127.0.0.1", "--advertise-address=192.0.2.1"),
            *(f"--secure-port={binaries.free_port()}", f"--runtime-config={apis}"),
        )

    faults = re.findall(r"((?:jwt\[\d\]|anonymous)[\w.\[\]]*): (?:Required|Invalid|Forbid)", text)
    assert set(faults) == {"jwt[1].issuer.audiences"}, text[-1500:]
