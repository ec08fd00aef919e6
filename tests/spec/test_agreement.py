"""The readers agree on what a file means: with each other, and with kubectl."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from pulumi_kops.spec import SpecError, dump, load
from pulumi_kops.spec.addons.manifests import own_objects, parse_objects
from pulumi_kops.spec.channels import read_channel
from pulumi_kops.spec.migrate import migrate
from pulumi_kops.spec.problems import MAX_ERRORS, Invalid
from pulumi_kops.spec.reading.sources import MAX_BYTES, Source, download
from tests.spec.support import documents, loaded, problems, spec_text

CLEAN = spec_text()
OBJECT = "apiVersion: example.com/v1\nkind: Thing\nmetadata: {name: a}\n"
# As `kubectl label --local -o json` prints them.
KUBECTL = {
    **{text: text for text in ("22:00", "1:30.5", "1e400", "0x", "0x1p3", "._5", "_1", "1,000")},
    **{text: text for text in ("2020-01-01", "=", ".1_", "tRUE", "0xFFFFFFFFFFFFFFFFF", "9" * 400)},
    "1e3": 1000,
    "1.e3": 1000,
    "1e-3": 0.001,
    "12e03": 12000,
    "1.10": 1.1,
    "-.5": -0.5,
    "0o644": 420,
    "0644": 420,
    "0648": 648,
    "0X1F": 31,
    "-0b11": -3,
    "1__0": 10,
    "+1": 1,
    "y": True,
    "N": False,
    "Yes": True,
    "OFF": False,
    "~": None,
    "1" * 30: float("1" * 30),
    "!!int '5'": 5,
    "! 5": "5",
    "!!str 5": "5",
    "'1e3'": "1e3",
    "'y'": "y",
    "'0o7'": "0o7",
}
SCALARS = OBJECT + "values:\n" + "".join(f"- {text}\n" for text in KUBECTL)


def run(text):
    return migrate([Source("spec.yaml", text)])


READERS = {
    "beside the spec": lambda text: loaded(f"{CLEAN}---\n{text}").objects,
    "an add-on": lambda text: parse_objects("addon.yaml", text),
    "dumped": lambda text: loaded(dump(loaded(f"{CLEAN}---\n{text}"))).objects,
    "migrated": lambda text: loaded(run(f"{CLEAN}---\n{text}").text).objects,
}


@pytest.mark.parametrize("reader", READERS)
def test_a_scalar_means_what_it_means_to_kubectl(reader):
    [thing] = READERS[reader](SCALARS)

    assert dict(zip(KUBECTL, thing["values"], strict=True)) == KUBECTL


def test_json_keeps_its_values_through_migrate():
    values = [*KUBECTL.values(), "\N{ROCKET}", "a\r\nb", "<<", " a\n", ""]
    thing = {"apiVersion": "a.io/v1", "kind": "A", "metadata": {"name": "a"}, "values": values}
    text = json.dumps(documents(more=[thing], nodes={"maxPrice": 9})).replace(": 9}", ": 0.10}")

    assert loaded(run(text).text) == loaded(text)
    assert loaded(text).objects == (thing,)


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize(
    "form",
    ["[ITEM]", "{kind: List, items: [ITEM]}", "{apiVersion: a.io/v1, kind: AList, items: [ITEM]}"],
)
def test_a_list_of_objects_is_taken_apart(reader, form):
    item = {"apiVersion": "a.io/v1", "kind": "A", "metadata": {"name": "a"}}

    assert list(READERS[reader](form.replace("ITEM", json.dumps(item)))) == [item]


def test_a_number_that_json_lacks_is_refused():
    with pytest.raises(Invalid, match=r"a\.yaml:4: \.inf is a number"):
        parse_objects("a.yaml", f"{OBJECT}a: .inf")


def test_a_count_of_400_digits_is_refused():
    [problem] = problems(nodes={"maxSize": 10**400})

    assert "out of range" in problem.reason


OLD = spec_text(cluster={"project": "x"}, nodes={"guestAccelerators": ["x"]})
JSONS = [json.dumps(each, indent=2) for each in documents()]
SAME_SPEC = {
    "tabs after colons": OLD.replace(": ", ":\t"),
    "tabs at line ends": OLD.replace("\n", "\t\n"),
    "a tab within a value": OLD.replace("project: x", "project: x\ty"),
    "an earlier document's anchor": OLD.replace("subnets:\n  - a", "subnets: &s\n  - a", 1).replace(
        "subnets:\n  - a", "subnets: *s"
    ),
    "an anchor used twice": OLD.replace("role: ", "role: &a ").replace("kind: ", "kind: &a "),
    "a late merge": OLD.replace("  role: Node", "  role: Node\n  <<: {role: Bastion}"),
    "joined json": "".join(JSONS),
    "joined json with marks": "".join(f"\ufeff{each}\r\n" for each in JSONS),
    "joined yaml with marks": "".join(f"\ufeff---\n{each}" for each in OLD.split("---\n")),
    "marks after the dashes": OLD.replace("---\n", "---\n\ufeff"),
    "json, then yaml": f"{JSONS[0]}\n{JSONS[1]}\n---\n{OLD.split('---')[2]}",
}


@pytest.mark.parametrize("form", SAME_SPEC)
def test_validate_and_migrate_read_the_same_spec(form):
    result = run(SAME_SPEC[form])

    assert loaded(SAME_SPEC[form]) == loaded(result.text) == loaded()
    assert problems(result.text) == []


@pytest.mark.parametrize("form", ["an earlier document's anchor", "a late merge"])
def test_what_kubectl_reads_otherwise_gets_a_warning(form):
    assert sum("kubectl and kOps" in each.reason for each in problems(SAME_SPEC[form])) == 1


@pytest.mark.parametrize("form", ["tabs after colons", "an earlier document's anchor"])
def test_migrate_keeps_the_comments_of_such_a_file(form):
    text = SAME_SPEC[form].replace(
        "  role:", "  # gr\N{LATIN SMALL LETTER U WITH DIAERESIS}n\n  role:"
    )

    assert run(text).text.count("# gr") == 2


def test_migrate_keeps_the_tabs_within_a_text():
    asset = "  fileAssets:\n  - name:\ta\n    content: |\t\n      a:\tb\t\n  role: Node"

    spec = loaded(run(OLD.replace("  role: Node", asset)).text)

    assert spec.group("nodes").spec.file_assets[0].content == "a:\tb\t\n"


def test_migrate_keeps_the_later_of_a_repeated_key_and_says_so():
    text = CLEAN.replace("  role: Node", "  maxSize: 3\n  role: Node\n  maxSize: 4")

    result = run(text)

    [change] = [each for each in result.changes if "repeated key" in each.what]
    assert text.splitlines()[change.line - 1] == "  maxSize: 4"
    assert loaded(result.text).group("nodes").spec.max_size == 4


def test_a_mistake_in_joined_json_is_found_on_its_own_line():
    text = "\n".join(JSONS).replace('"role": "Node",', '"role": "Node"')

    [problem] = problems(text)

    assert '"subnets"' in text.splitlines()[problem.line - 1]
    assert "','" in problem.reason


def test_repeated_keys_count_towards_the_limit_of_errors():
    repeated = "a: 1\n" * 5000

    assert len(problems(CLEAN + repeated)) == MAX_ERRORS + 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"{OBJECT}a: [", "b.yaml:5: this is not valid YAML"),
        (f"{OBJECT}kind: B", "b.yaml:4: the key 'kind'"),
        (f"{OBJECT}---\na: 1", "b.yaml:5: this is not a Kubernetes object"),
        (f"{OBJECT}a: \xff", "b.yaml:4: this is not UTF-8"),
    ],
)
def test_an_error_in_a_folder_of_addons_names_the_file_and_its_line(tmp_path, content, cause):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/a.yaml").write_text(OBJECT)
    (tmp_path / "own/b.yaml").write_bytes(content.encode("latin-1"))
    (tmp_path / "spec.yaml").write_text(spec_text(cluster={"addons": [{"manifest": "own"}]}))

    with pytest.raises(SpecError, match=cause):
        load(tmp_path / "spec.yaml")


def test_a_channels_repeated_key_gets_a_warning(tmp_path):
    channel = tmp_path / "channel.yaml"
    channel.write_text("spec:\n  images: []\n  images: []\n")
    image = {"image": "ami-12345678"}

    [warning] = problems(cluster={"channel": str(channel)}, nodes=image, control_plane=image)

    assert warning.warning
    assert "line 3, the key 'images'" in warning.reason


def test_an_endless_pipe_is_refused(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")

    def feed():
        with pipe.open("wb", buffering=0) as file, pytest.raises(BrokenPipeError):
            file.writelines(iter(lambda: b"#" * 2**16, None))

    for read in (load, lambda path: read_channel(str(path))):
        (feeder := threading.Thread(target=feed)).start()
        with pytest.raises((SpecError, Invalid), match="limit of 8 MiB"):
            read(pipe)
        feeder.join()


@pytest.fixture
def served(monkeypatch):
    """Gives the URL at which one request gets this body, under this Content-Length."""
    monkeypatch.setenv("no_proxy", "*")

    def serve(body, length):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.wfile.write(
                    b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (length, body)
                )

        server.RequestHandlerClass = Handler
        threading.Thread(target=server.handle_request).start()
        return f"http://127.0.0.1:{server.server_port}/a.yaml"

    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        yield serve


@pytest.mark.parametrize(
    ("size", "length", "cause"), [(9, 99, "cut short"), (MAX_BYTES + 1,) * 2 + ("limit of 8 MiB",)]
)
def test_a_download_that_is_not_whole_is_refused(served, size, length, cause):
    with pytest.raises(Invalid, match=cause):
        read_channel(served(b"#" * size, length))
    spec = loaded(cluster={"addons": [{"manifest": served(b"#" * size, length)}]})
    with pytest.raises(SpecError, match=cause):
        own_objects(spec, download)
