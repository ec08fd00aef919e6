import pytest
import yaml

from pulumi_kops.spec import SpecError, load
from pulumi_kops.spec.addons.manifests import own_objects
from tests.spec.support import loaded, problems, spec_text


def config_map(name, **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


def channel(*entries):
    return yaml.safe_dump({"kind": "Addons", "spec": {"addons": list(entries)}})


def with_files(folder, manifest, files):
    for name, text in files.items():
        (folder / name).write_bytes(text.encode())
    (folder / "cluster.yaml").write_text(spec_text(cluster={"addons": [{"manifest": manifest}]}))
    return load(folder / "cluster.yaml")


def names(found):
    return [each["metadata"]["name"] for each in found.objects]


def test_a_file_beside_the_spec_is_read_as_people_save_it(tmp_path):
    listed = {"apiVersion": "v1", "kind": "List", "items": [config_map("b"), config_map("c")]}
    text = f"\ufeff# ours\n---\n{yaml.safe_dump(config_map('a'))}---\n---\n{yaml.safe_dump(listed)}"
    spec = with_files(tmp_path, "own.yaml", {"own.yaml": text.replace("\n", "\r\n")})

    assert names(own_objects(spec, None)) == ["a", "b", "c"]


def test_a_channel_gives_the_newest_manifest_that_suits_the_cluster():
    site = {
        "s3://bucket/addons/channel.yaml": channel(
            {
                "name": "x",
                "version": "1.10.0",
                "manifest": "fit.yaml",
                "kubernetesVersion": ">=1.30.0",
            },
            {"name": "x", "version": "1.9.0", "manifest": "old.yaml"},
            {
                "name": "x",
                "version": "2.0.0",
                "manifest": "new.yaml",
                "kubernetesVersion": ">=1.35.0",
            },
            {"name": "y", "manifest": "https://example.com/y.yaml"},
        ),
        "s3://bucket/addons/fit.yaml": yaml.safe_dump(config_map("fit")),
        "https://example.com/y.yaml": yaml.safe_dump(config_map("y")),
    }
    spec = loaded(cluster={"addons": [{"manifest": "s3://bucket/addons/channel.yaml"}]})

    assert names(own_objects(spec, lambda url: site[url].encode())) == ["fit", "y"]


def test_a_folder_with_a_plain_name_is_not_taken_for_one_of_kops_old_addons(tmp_path):
    (tmp_path / "monitoring").mkdir()
    files = {f"monitoring/{name}.yaml": yaml.safe_dump(config_map(name)) for name in "ba"}

    assert names(own_objects(with_files(tmp_path, "monitoring", files), None)) == ["a", "b"]


@pytest.mark.parametrize("emptied", ["", "# nothing\n---\n"])
def test_an_emptied_file_in_a_folder_does_not_delete_its_objects(tmp_path, emptied):
    (tmp_path / "own").mkdir()
    files = {"own/a.yaml": yaml.safe_dump(config_map("a")), "own/b.yaml": emptied}

    with pytest.raises(SpecError, match=r"own/b\.yaml holds no object"):
        with_files(tmp_path, "own", files)


def test_a_remote_channel_never_names_a_local_file():
    site = {
        "https://example.com/channel.yaml": channel({"manifest": "/own.yaml"}),
        "https://example.com/own.yaml": yaml.safe_dump(config_map("remote")),
    }
    spec = loaded(cluster={"addons": [{"manifest": "https://example.com/channel.yaml"}]})

    assert names(own_objects(spec, lambda url: site[url].encode())) == ["remote"]


def test_an_object_beside_the_spec_wins_over_a_manifests():
    cluster = {"addons": [{"manifest": "https://example.com/a.yaml"}]}
    spec = loaded(cluster=cluster, more=[config_map("a", by="spec")])

    found = own_objects(spec, lambda _: yaml.safe_dump(config_map("a", by="url")).encode())
    assert found.objects == [config_map("a", by="spec")]


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({}, "cannot be read"),
        ({"own.yaml": ""}, "holds no object"),
        ({"own.yaml": "a: [1\n"}, "own.yaml:"),
        ({"own.yaml": "apiVersion: v1\nkind: ConfigMap\n"}, "own.yaml:1: this is not a Kubernetes"),
        ({"own.yaml": "- 1\n"}, "not a Kubernetes object"),
        ({"own.yaml": "kind: Addons\nspec: {addons: [1]}\n"}, "not a list of manifests"),
        ({"own.yaml": channel({"manifest": "gone.yaml"})}, "gone.yaml: cannot be read"),
    ],
)
def test_a_broken_manifest_is_refused_at_its_line_in_the_spec(tmp_path, files, reason):
    with pytest.raises(SpecError) as refusal:
        with_files(tmp_path, "own.yaml", files)

    [problem] = refusal.value.problems
    assert (problem.path, bool(problem.line)) == ("spec.addons[0].manifest", True)
    assert reason in problem.reason


def test_a_url_that_does_not_answer_is_explained():
    def refused(_):
        raise ConnectionRefusedError("refused")

    spec = loaded(cluster={"addons": [{"manifest": "https://example.com/a.yaml"}]})

    with pytest.raises(SpecError, match=r"addons\[0\].manifest.*cannot be read \(refused\)"):
        own_objects(spec, refused)


@pytest.mark.parametrize(
    ("more", "reason"),
    [
        ([config_map("a"), config_map("a")], "defined twice"),
        ([{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {}}], "not a Kubernetes object"),
    ],
)
def test_an_object_beside_the_spec_needs_an_identity_of_its_own(more, reason):
    [problem] = problems(more=more)

    assert reason in problem.reason


def test_a_url_that_answers_with_nothing_does_not_delete_its_objects():
    spec = loaded(cluster={"addons": [{"manifest": "https://example.com/own.yaml"}]})

    with pytest.raises(SpecError, match="holds no object"):
        own_objects(spec, lambda _: b"")
