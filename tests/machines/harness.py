"""Drives a cluster whose machines really boot."""

import contextlib
import itertools
import json
import re
import subprocess
import sys
import threading
import time
from pathlib import Path

import yaml

from pulumi_kops import layout
from pulumi_kops.agent import paths
from pulumi_kops.agent.progress import progress
from pulumi_kops.sandbox.fleet.boot import has_role
from pulumi_kops.sandbox.kubeclient import ApiError, Client
from pulumi_kops.sandbox.machines.image.containers import BUSYBOX
from tests.engine.harness import ROOT, Stack

PATIENCE_SECONDS = 240


class LiveCluster:
    """Machines are named by instance id, as their nodes are."""

    def __init__(self, sandbox, spec, config=None, stack="dev", project=ROOT):
        """`spec` is the text of one. Nothing starts before `up`."""
        self.sandbox, self.stack = sandbox, Stack(sandbox, project, stack)
        self.spec_file = sandbox.settings.temporary / f"{stack}.yaml"
        self.spec_file.write_text(spec)
        self.stack.configure(spec=self.spec_file, **(config or {}))
        self.ec2 = sandbox.cloud.client("ec2")
        self.autoscaling = sandbox.cloud.client("autoscaling")
        self._logs = sandbox.cloud.client("logs")

    def up(self, *flags):
        try:
            steps = self.stack.up(*flags)
        except (AssertionError, subprocess.TimeoutExpired) as error:
            raise AssertionError(f"{error}\n{self.diagnosis()}") from None
        self.connect()
        return steps

    def connect(self):
        """Take the stack's kubeconfig, for `kubectl` and for `api`."""
        kubeconfig = self.stack.outputs()["kubeconfig"]
        self.sandbox.settings.kubeconfig.write_text(kubeconfig)
        self.api = Client(yaml.safe_load(kubeconfig), self.sandbox.settings)

    def command(self, *arguments):
        """What `pulumi-kops` prints, in the stack's project. It must succeed."""
        program = Path(sys.executable).with_name("pulumi-kops")
        options = {"cwd": self.stack.project, "env": self.sandbox.environment, "text": True}
        done = subprocess.run([program, *arguments], capture_output=True, **options)
        assert not done.returncode, f"{done.stdout}{done.stderr}{self.diagnosis()}"
        return done.stdout

    def etcd_health(self):
        clusters = json.loads(self.command("status", "--json", "--wait"))["etcdClusters"]
        return [[member["healthy"] for member in etcd["etcdMembers"]] for etcd in clusters]

    # Kubernetes

    def kubectl(self, *arguments, given=None):
        return self._run("kubectl", "--request-timeout=20s", *arguments, given=given)

    def get(self, *arguments):
        """The parsed answer to `kubectl get`."""
        return json.loads(self.kubectl("get", "--output=json", *arguments))

    def nodes(self):
        nodes = self.api.request("GET", "/api/v1/nodes")["items"]
        return {node["metadata"]["name"]: node for node in nodes}

    def ready_nodes(self):
        return {name for name, node in self.nodes().items() if is_ready(node)}

    @contextlib.contextmanager
    def losing_no_write(self):
        """A client writes all the while, and afterwards finds each write that was acknowledged."""
        path, numbers = "/api/v1/namespaces/default/configmaps", itertools.count()
        prefix = f"write-{time.time_ns()}"

        def write():
            made = {"metadata": {"name": f"{prefix}-{next(numbers)}"}}
            return self.api.request("POST", path, made)["metadata"]["name"]

        with repeatedly(write, 0.3) as outcomes:
            yield
        acknowledged = {each for each in outcomes if isinstance(each, str)}
        stored = self.until(lambda: self.api.request("GET", path)["items"])
        print(f"{len(acknowledged)} of {len(outcomes)} writes were acknowledged")
        assert len(acknowledged) > 20
        assert acknowledged - {each["metadata"]["name"] for each in stored} == set()

    # Machines

    def instances(self):
        return {instance.id: instance for instance in self.sandbox.cloud.inventory().instances}

    def machines(self, role=None, group=None):
        return sorted(
            name
            for name, instance in self.instances().items()
            if role is None or has_role(instance, role)
            if group in (None, instance.tags[layout.GROUP_TAG])
        )

    def on(self, machine, script, given=None):
        """What a shell script prints there. It must succeed."""
        return self._run("machine", machine, "sh", "-ec", script, given=given)

    def terminate(self, *machines):
        """All at once, with no shutdown. Their groups replace them."""
        self.ec2.terminate_instances(InstanceIds=machines)

    def resize(self, group, size):
        groups = self.autoscaling.describe_auto_scaling_groups()["AutoScalingGroups"]
        [name] = [n for g in groups if (n := g["AutoScalingGroupName"]).startswith(f"{group}.")]
        self.autoscaling.set_desired_capacity(AutoScalingGroupName=name, DesiredCapacity=size)

    def wipe_volumes(self, group=None):
        """A group's etcd volumes, or all, are blank for the next machine that attaches them."""
        for volume in self.sandbox.cloud.inventory().volumes:
            of_etcd = any(tag.startswith(layout.ETCD_TAG_PREFIX) for tag in volume.tags)
            if of_etcd and group in (None, volume.tags[layout.GROUP_TAG]):
                self.sandbox.fleet.volumes.wipe(volume.id)

    @contextlib.contextmanager
    def without_rules(self, *, to, source, port):
        """Takes out what lets one role open TCP connections to a port of another."""
        instances = self.instances()
        target, peer = (instances[self.machines(r)[0]].security_group_ids[0] for r in (to, source))
        [group] = self.ec2.describe_security_groups(GroupIds=[target])["SecurityGroups"]
        rules = [
            {key: rule[key] for key in ("IpProtocol", "FromPort", "ToPort") if key in rule}
            | {"UserIdGroupPairs": [{"GroupId": peer}]}
            for rule in group["IpPermissions"]
            if peer in (pair["GroupId"] for pair in rule["UserIdGroupPairs"])
            if rule["IpProtocol"] == "-1"
            or (rule["IpProtocol"] == "tcp" and rule["FromPort"] <= port <= rule["ToPort"])
        ]
        self.ec2.revoke_security_group_ingress(GroupId=target, IpPermissions=rules)
        try:
            yield
        finally:
            self.ec2.authorize_security_group_ingress(GroupId=target, IpPermissions=rules)

    def etcdctl(self, machine, arguments, etcd="main"):
        return self.on(machine, f"{etcdctl(etcd)} {arguments}")

    def log(self, machine):
        """The agent's lines, as CloudWatch Logs has them."""
        [group] = self._logs.describe_log_groups(logGroupNamePrefix="/pulumi-kops/")["logGroups"]
        where = {"logGroupName": group["logGroupName"], "logStreamName": machine}
        try:
            events = self._logs.get_log_events(**where, startFromHead=True)["events"]
        except self._logs.exceptions.ResourceNotFoundException:
            return []
        return [event["message"] for event in events]

    # Waiting

    def until(self, probe, timeout=PATIENCE_SECONDS):
        """`probe`'s first true result. A failed command or request counts as "not yet"."""
        deadline = time.monotonic() + timeout
        while True:
            try:
                if outcome := probe():
                    return outcome
            except (AssertionError, ApiError) as error:
                outcome = error
            assert time.monotonic() < deadline, f"gave up on {outcome!r}\n{self.diagnosis()}"
            time.sleep(1)

    def await_line(self, machine, pattern):
        return self.until(lambda: next(filter(re.compile(pattern).search, self.log(machine)), None))

    def await_new_boot(self, machine, old_boot_id):
        def returned():
            node = self.nodes()[machine]
            return node["status"]["nodeInfo"]["bootID"] != old_boot_id and is_ready(node)

        self.until(returned)

    def await_settled(self):
        """Until every machine has finished its boot, and exactly they are Ready nodes."""

        def settled():
            machines = self.machines()
            booted = all(progress(self.log(machine)).booted for machine in machines)
            return booted and set(self.nodes()) == self.ready_nodes() == set(machines)

        self.until(settled)

    def diagnosis(self):
        logs = self.sandbox.settings.logs
        parts = {name: logs / name for name in ("fleet.log", "cloud-controller.log")}
        parts |= {f"{name}, console": logs / f"{name}.log" for name in self.machines()}
        texts = {title: path.read_text() for title, path in parts.items() if path.exists()}
        return "\n".join(
            "\n".join([f"--- {title}", *text.splitlines()[-20:]]) for title, text in texts.items()
        )

    def _run(self, *command, given):
        options = {"env": self.sandbox.environment, "capture_output": True, "text": True}
        done = subprocess.run(command, input=given or "", timeout=PATIENCE_SECONDS, **options)
        assert not done.returncode, f"{command}\n{done.stdout}{done.stderr}"
        return done.stdout


def etcdctl(etcd="main"):
    """The command, for a script on a control plane."""
    keys = f"--cacert={paths.ETCD_CA} --cert={paths.ETCD_CLIENT} --key={paths.ETCD_CLIENT}"
    return f"etcdctl {keys} --endpoints=https://127.0.0.1:{layout.ETCD_PORTS[etcd][0]}"


@contextlib.contextmanager
def repeatedly(probe, pause):
    """Yields the list that fills with `probe`'s results."""
    results, done = [], threading.Event()

    def repeat():
        while not done.wait(pause):
            try:
                results.append(probe())
            except Exception as error:
                results.append(error)

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield results
    finally:
        done.set()
        thread.join()


def is_ready(node_or_pod):
    conditions = node_or_pod["status"].get("conditions", [])
    return any((each["type"], each["status"]) == ("Ready", "True") for each in conditions)


def web_container():
    """Answers on port 8080 with its pod's name, which it also logs."""
    serve = "hostname | tee /tmp/index.html; httpd -p 8080 -h /tmp; trap exit TERM; sleep 1d & wait"
    return {
        "name": "web",
        "image": BUSYBOX,
        "command": ["sh", "-c", serve],
        "readinessProbe": {"httpGet": {"port": 8080}, "periodSeconds": 1},
    }
