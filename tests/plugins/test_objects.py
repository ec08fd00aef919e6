from dataclasses import replace

import pytest

from pulumi_kops import Plugins
from pulumi_kops.addons import Chart
from pulumi_kops.plan import plan
from pulumi_kops.plugins.extension import review_for_plan
from tests.planning import Declared, example
from tests.plugins.support import error, extended, file, manifest, planned, plugin, written

NAMESPACE = "{apiVersion: v1, kind: Namespace, metadata: {name: a, labels: {b: '%s'}}}"
OLD_BUDGET = "{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: old}}"
CONFIG_MAP = "{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {a: {{ %s | quote }}}}"
PAIRS = [
    {"name": "own-ca", "commonName": "own", "duration": "720h", "usages": ["ca"]},
    {
        "name": "web",
        "dnsNames": ["{{ .Config.ClusterName }}"],
        "duration": "72h",
        "signer": "own-ca",
    },
]


@pytest.fixture(scope="module")
def resources():
    objects = manifest(
        CONFIG_MAP % ("key", 'readFile "credentials/web-key.pem"'),
        CONFIG_MAP % ("certificate", 'insertTemplateFile "credentials/web.pem" .'),
        CONFIG_MAP % ("pasted", '"-----BEGIN PRIVATE KEY-----"'),
        "{{ if false }}never{{ end }}",
    )
    key_file = file('{{ readFile "credentials/web-key.pem" }}')
    return planned(plugin(pki={"keypairs": PAIRS}, **objects, **key_file))


@pytest.mark.parametrize("name", ["key", "pasted"])
def test_an_object_that_holds_a_private_key_is_secret_whatever_its_kind(resources, name):
    assert resources.one("ConfigMap", f"dev-plugin-demo-{name}")["data"] == "[secret]"


def test_an_object_gets_the_real_certificate_and_not_its_stand_in(resources):
    assert resources.one("ConfigMap", "dev-plugin-demo-certificate")["data"] == {
        "a": "<certPem of LocallySignedCert dev-plugin-demo-web>"
    }


def test_a_key_pair_is_signed_by_its_signer_and_renewed_in_time(resources):
    certificate = resources.one("LocallySignedCert", "dev-plugin-demo-web")

    assert certificate["caCertPem"] == "<certPem of SelfSignedCert dev-plugin-demo-own-ca>"
    assert (certificate["validityPeriodHours"], certificate["earlyRenewalHours"]) == (72, 24)
    assert resources.one("CertRequest", "dev-plugin-demo-web")["dnsNames"] == ["dev.example.com"]


def test_only_the_config_that_holds_a_key_waits_for_it(resources):
    waiting = {
        name
        for name, stored in resources.of("BucketObjectv2").items()
        if any(urn.endswith("::dev-plugin-demo-web") for urn in stored.dependencies)
    }

    assert waiting == {"dev-nodes-config"}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"signer": "later"}, "not an earlier pair"),
        ({"name": "ca"}, "rename"),
        ({"duration": "0"}, "less than an hour"),
        ({"commonName": '{{ readFile "credentials/ca.pem" }}'}, "read no credentials"),
    ],
)
def test_a_key_pair_that_cannot_be_made_is_refused(changes, words):
    pair = {"name": "web", "duration": "72h"} | changes

    assert words in str(error(plugin(pki={"keypairs": [pair]})))


def test_a_removed_api_version_is_named_with_its_successor():
    problem = error(plugin(**manifest(OLD_BUDGET)))

    assert "policy/v1beta1, which Kubernetes removed in 1.25" in problem.reason
    assert problem.fix == "rewrite it for policy/v1"


def test_a_plan_warns_of_a_removed_api_version_and_shows_the_rest():
    demo = plugin(**manifest(f"{OLD_BUDGET}\n---\n{NAMESPACE % 1}"))

    plugins, [warning] = review_for_plan(example(), Plugins([demo]))

    assert "`pulumi up` refuses this" in warning.reason
    declared = Declared(plan(example(), plugins))
    assert [each.name for each in declared if "-demo-" in each.name] == ["dev-plugin-demo-a"]


def test_an_object_of_two_plugins_is_declared_once_or_refused():
    first, alike, other = (plugin(n, **manifest(NAMESPACE % v)) for n, v in ("a1", "b1", "c2"))

    assert [len(p.manifests[0].outlines) for p in extended(first, alike).plugins] == [1, 0]
    assert "the Namespace a is set differently" in error(first, other).reason


def test_an_object_beside_the_spec_cannot_be_redefined():
    own = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "a"}}

    problem = error(plugin(**manifest(NAMESPACE % 1)), spec=replace(example(), objects=[own]))

    assert "by the spec" in problem.reason


def test_text_that_is_no_object_is_refused():
    assert "apiVersion, kind" in error(plugin(**manifest("a: b"))).fix


def test_a_local_chart_is_named_from_the_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = "cluster: {helm: {releases: [{name: web, chart: web}]}}"

    [made] = extended(written(tmp_path, text, files={"web/Chart.yaml": ""})).plugins

    assert made.releases[0].chart == Chart("./demo/web")


@pytest.mark.parametrize(
    ("chart", "words"),
    [("stable/redis", "repository"), ("oci://r.invalid/a", "a version"), ("..", "leaves")],
)
def test_a_chart_that_cannot_be_pinned_down_is_refused(chart, words):
    assert words in str(error(plugin(helm={"releases": [{"name": "a", "chart": chart}]})))
