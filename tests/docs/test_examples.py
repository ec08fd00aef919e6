"""Every fenced block of the manual is checked, by the language that it is marked with.

python  runs under the offline plan, unless its page has a test of its own
sh      commands that need no cluster run, and the others are parsed; see test_commands_are_run.py
yaml    is laid over the dev stack's spec, which must change and stay free of warnings
json    is a well-formed IAM policy or a profile of the policy pack
text    is output, whose wording must be the package's
"""

import json
import shutil
import socket
import subprocess
from pathlib import Path

import pulumi
import pytest
import yaml

import pulumi_kops
from pulumi_kops import load, load_plugins
from pulumi_kops.ops.saved_keys import save_keys
from pulumi_kops.plugins.extension import extend
from pulumi_kops.policy.profiles import settings
from pulumi_kops.sandbox import tools
from pulumi_kops.spec import iam_grammar
from tests.cluster.test_saved_keys import PASSPHRASE, SAVED
from tests.docs import shell
from tests.docs.output import foreign_wording
from tests.manual import PAGES, ROOT, blocks, examples
from tests.planning import STACKS, Declared, example, planned
from tests.policy.support import previewed

# These need more than a plan. Each has its test's file, and the number of blocks that it runs.
OWN_TESTS = {
    ("docs/cloud-controllers.md", "python"): ("kube/ccm/test_component.py", 12),
    ("docs/machines.md", "python"): ("agent/test_metadata.py", 1),
    ("docs/node-groups.md", "python"): ("cluster/test_node_group.py", 3),
    ("docs/policies.md", "python"): ("engine/test_policies.py", 1),
    ("docs/sandbox.md", "python"): ("sandbox/test_cloud.py", 1),
    ("docs/sleep.md", "python"): ("lifecycle/test_sleep.py", 1),
    ("docs/spec.md", "python"): ("spec/test_derived.py", 1),
    ("docs/tags.md", "yaml"): ("patching/test_tags.py", 3),
    ("docs/testing.md", "python"): ("plan/test_testing.py", 1),
}
KINDS = sorted({(page, language) for page in PAGES for language, _ in examples(page)})


@pytest.fixture
def readers_folder(tmp_path, monkeypatch):
    """Has the files that the pages speak of."""
    dev = (STACKS / "dev.yaml").read_text()
    meadow = (ROOT / "tests/cluster_operator/meadow.yaml").read_text()
    deployment, version = meadow.replace("eu-west-3", "eu-west-1").split("\n---\n", 1)
    files = dict.fromkeys(("cluster.yaml", "dev.yaml", "prod.yaml"), dev) | {
        "old.yaml": dev.replace("kops.k8s.io/", "kops/").replace("ControlPlane", "Master"),
        "monitoring.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: monitoring}}",
        "deployment.yaml": deployment,
        "version.yaml": version,
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    for folder in ("stacks", "examples/plugins"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copytree(ROOT / "examples/plugins", tmp_path / "plugins")
    monkeypatch.chdir(tmp_path)


def check_python(texts):
    source = "\n".join(texts)
    names = {name: getattr(pulumi_kops, name) for name in pulumi_kops.__all__}
    names |= {"pulumi": pulumi, "spec": example(), "zones": ["eu-west-1a"]}
    if "keys.json" in source:
        save_keys(SAVED, Path("keys.json"), PASSPHRASE)

    def program():
        pulumi.runtime.set_config(f"{pulumi.get_project()}:keysPassphrase", PASSPHRASE)
        exec(source, names)

    region = "eu-west-1" if "zones=zones" in source else "us-east-1"
    assert Declared(previewed(program, region)).of("Group")


def check_yaml(texts):
    batch = {"role": "Node", "subnets": ["us-east-1a"]}
    overlays = [
        {"kind": "Cluster", "spec": {"networking": None, "sshAccess": ["198.51.100.0/24"]}},
        {"kind": "InstanceGroup", "metadata": {"name": "batch"}, "spec": batch},
    ]
    spec = load("dev.yaml", overlays=overlays)
    for text in texts:
        documents = list(yaml.safe_load_all(text))
        if "kubeAwsPlugins" in documents[0]:
            Path("settings.yaml").write_text(text)
            assert not extend(spec, load_plugins("plugins", "settings.yaml")).warnings
        else:
            overlays += [_as_overlay(each) for each in documents]
            before, spec = spec, load("dev.yaml", overlays=overlays)
            assert spec != before
            assert not spec.warnings


def _as_overlay(document):
    if "resources" not in document:
        return {"kind": "Cluster"} | document
    document |= {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration"}
    text, path, key = json.dumps(document), "/srv/kubernetes/encryption.yaml", "A" * 43 + "="
    content = text.replace("THE_BUILT_IN_KEY", key).replace("YOUR_KEY", key)
    spec = {
        "fileAssets": [{"path": path, "roles": ["ControlPlane"], "content": content}],
        "kubeAPIServer": {"encryptionProviderConfig": path},
    }
    return {"kind": "Cluster", "spec": spec}


def check_json(texts):
    for text in texts:
        document = json.loads(text)
        if {"Statement", "Effect"} & document.keys():
            assert not list(iam_grammar.faults(document.get("Statement", [document]), "aws"))
        else:
            Path("profile.json").write_text(text)
            assert settings("profile.json") != settings("baseline")


def check_sh(texts):
    shell.check("".join(texts))


def check_text(texts):
    assert [words for text in texts for words in foreign_wording(text)] == []


CHECKS = {
    "python": check_python,
    "yaml": check_yaml,
    "json": check_json,
    "sh": check_sh,
    "text": check_text,
}


@pytest.mark.usefixtures("readers_folder")
@pytest.mark.parametrize(("page", "language"), KINDS)
def test_a_pages_examples_work(page, language):
    texts = blocks(page, language)

    if (page, language) in OWN_TESTS:
        file, number = OWN_TESTS[page, language]
        assert page in (ROOT / "tests" / file).read_text()
        assert len(texts) == number, f"have tests/{file} run each block"
    else:
        assert language in CHECKS, f"mark each block as one of {', '.join(CHECKS)}"
        CHECKS[language](texts)


@pytest.mark.usefixtures("readers_folder")
@pytest.mark.parametrize(
    ("language", "text", "complaint"),
    [
        ("sh", "pulumi-kops status --wiat\n", "--wiat"),
        ("sh", "pulumi-kops etcd restore\n", "(?i)missing"),
        ("sh", "pulumi-kops validate absent.yaml\n", "absent.yaml"),
        ("sh", "aws ec2 terminate-instances --instance ID\n", "terminate-instances takes"),
        ("sh", "cd charts && helm list\n", "nothing checks the command helm"),
        ("yaml", "spec: {kubelet: {maxPod: 60}}", "maxPod"),
        ("json", '{"Effect": "Allow", "Action": "s3", "Resource": "*"}', "not an action"),
        ("text", "nodes are about to be replaced: machineType", "about"),
    ],
)
def test_a_wrong_example_is_caught(language, text, complaint):
    with pytest.raises(Exception, match=complaint):
        CHECKS[language]([text])


@pytest.mark.parametrize("page", ["docs/add-ons.md", "docs/machine-settings.md"])
def test_a_pages_first_settings_change_the_plan(page):
    assert planned(**yaml.safe_load(blocks(page, "yaml")[0])["spec"]) != planned()


@pytest.mark.engine
def test_pulumi_and_kubectl_know_the_manuals_options(tmp_path):
    """Both parse their options before they see `--help`, and then do nothing else."""
    found = (shell.commands(text) for page in PAGES for text in blocks(page, "sh"))
    typed = {tuple(words) for each in found for words, _ in each if words[0] in shell.WITH_HELP}
    environment = {
        "PATH": str(tools.install(tools.TOOLS, print) / "bin"),
        "HOME": str(tmp_path),
        "KUBECONFIG": str(tmp_path / "kubeconfig"),
        "PULUMI_SKIP_UPDATE_CHECK": "true",
    }

    def is_refused(words):
        options = {"cwd": tmp_path, "env": environment, "capture_output": True}
        return subprocess.run([*words, "--help"], **options).returncode != 0

    with socket.create_server(("127.0.0.1", 0)) as own:  # so that kubectl has no default to try
        cluster = {"name": "a", "cluster": {"server": f"https://127.0.0.1:{own.getsockname()[1]}"}}
        context = {"name": "a", "context": {"cluster": "a"}}
        kubeconfig = {"clusters": [cluster], "contexts": [context], "current-context": "a"}
        (tmp_path / "kubeconfig").write_text(json.dumps(kubeconfig))
        wrong = {("pulumi", "up", "--yse"), ("kubectl", "get", "nodes", "--wide")}

        assert set(filter(is_refused, typed | wrong)) == wrong
