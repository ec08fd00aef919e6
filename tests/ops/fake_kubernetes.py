"""Nodes, pods and evictions of a World, behind the real client's paging and error handling."""

import itertools
from types import SimpleNamespace

from pulumi_kops.ops.access.kubernetes import Kubernetes
from pulumi_kops.ops.errors import ApiError

POD_START_SECONDS = 50


def answer(body, status=200):
    return SimpleNamespace(
        status_code=status,
        ok=status < 400,
        reason="",
        headers={"Content-Type": "application/json"},
        json=lambda: body,
    )


def merged(target, patch):
    result = dict(target)
    for key, value in patch.items():
        result[key] = merged(target.get(key, {}), value) if isinstance(value, dict) else value
    return {key: value for key, value in result.items() if value is not None}


class FakeKubernetes(Kubernetes):
    promote = None

    def __init__(self, world):
        self.world, self.nodes, self.pods, self._ids = world, {}, {}, itertools.count()
        self.replicas, self.min_available, self._web = 2, 1, {}
        self.volumes = []
        self.helm_records = []

    def register(self, instance):
        if instance.template.fault not in (None, "unready"):
            return
        if instance.group.policy.role == "Bastion":
            return
        ready = {"type": "Ready", "status": str(not instance.template.fault), "message": "no CNI"}
        self.nodes[instance.id] = {
            "metadata": {"name": instance.id, "resourceVersion": "1"},
            "spec": {"providerID": f"aws:///us-east-1a/{instance.id}"},
            "status": {
                "conditions": [ready],
                "nodeInfo": {"kubeletVersion": f"v{instance.template.version}"},
            },
        }
        daemon = self.add_pod("proxy", instance.id, "kube-system", critical=True)
        daemon["metadata"]["labels"] = {"pod-template-generation": "1"}
        daemon["metadata"]["ownerReferences"] = [{"kind": "DaemonSet"}]

    def add_pod(self, prefix, node, namespace="default", critical=False, ready=True):
        name = f"{prefix}-{next(self._ids)}"
        self.pods[name] = {
            "metadata": {"name": name, "namespace": namespace, "uid": name},
            "spec": {"nodeName": node, "priorityClassName": "system-node-critical" * critical},
            "status": {"conditions": [{"type": "Ready", "status": str(ready)}]},
        }
        return self.pods[name]

    def lose(self, node):
        self.nodes.pop(node, None)
        self.pods = {
            name: pod for name, pod in self.pods.items() if pod["spec"]["nodeName"] != node
        }
        self._web = {name: since for name, since in self._web.items() if name in self.pods}

    def schedulable(self):
        return [
            each.id
            for each in self.world.instances.values()
            if each.group.policy.role == "Node" and each.works and each.id in self.nodes
            if not self.nodes[each.id]["spec"].get("unschedulable")
        ]

    def reconcile(self):
        hosts = sorted(
            self.schedulable(), key=lambda id_: bool(self.nodes[id_]["spec"].get("taints"))
        )
        while hosts and len(self._web) < self.replicas:
            pod = self.add_pod("web", hosts[len(self._web) % len(hosts)])
            self._web[pod["metadata"]["name"]] = self.world.now

    def ready_replicas(self, besides=None):
        since = [when for name, when in self._web.items() if name != besides]
        return sum(self.world.now - when >= POD_START_SECONDS for when in since)

    def _send(self, method, path, body, query):
        self.world.calls[f"kubernetes {method}"] += 1
        flawed = all(
            each.template.revision == "bad flag" or not each.works
            for each in self.world.of("control-plane")
        )
        if flawed or not (self.world.reachable and self.world.has_quorum):
            raise ApiError("https://api", "no answer")
        match method, path.removeprefix("/api/v1").strip("/").split("/"):
            case "GET", ["readyz"]:
                return answer({})
            case "GET", ["apis", group, *_] if group.startswith("karpenter"):
                return answer({}, 403)  # tests/karpenter has a world with these objects
            case "GET", ["nodes"]:
                return self._page(list(self.nodes.values()), query)
            case "GET", [*_, "events" | "persistentvolumes" as kind]:
                return self._page([] if kind == "events" else self.volumes, query)
            case _, [*_, "secrets"] | [*_, "secrets", _]:
                return self._helm_records(method, path.rpartition("/")[2], query)
            case "GET", [*scope, "pods"]:
                return self._page(self._selected(scope, query), query)
            case "POST", [*_, "pods", name, "eviction"]:
                return self._evict(name)
            case _, ["nodes", name]:
                return self._node(method, name, body)

    def _helm_records(self, method, name, query):
        if method == "DELETE":
            return answer(self.helm_records.remove(name))
        records = [{"metadata": {"name": each, "uid": each}} for each in self.helm_records]
        return self._page(records, query)

    def _selected(self, scope, query):
        pods = list(self.pods.values())
        if node := query.get("fieldSelector", "").removeprefix("spec.nodeName="):
            pods = [pod for pod in pods if pod["spec"]["nodeName"] == node]
        if label := query.get("labelSelector"):
            key, wanted = label.lstrip("!"), not label.startswith("!")
            pods = [pod for pod in pods if (key in pod["metadata"].get("labels", {})) == wanted]
        return [pod for pod in pods if not scope or pod["metadata"]["namespace"] == scope[1]]

    def _page(self, items, query):
        start = int(query.get("continue", 0))
        end = start + query["limit"]
        metadata = {"continue": str(end)} if end < len(items) else {}
        return answer({"items": items[start:end], "metadata": metadata})

    def _node(self, method, name, patch):
        if not (node := self.nodes.get(name)):
            return answer({}, 404)
        if method == "PATCH":
            if patch["metadata"]["resourceVersion"] != node["metadata"]["resourceVersion"]:
                return answer({}, 409)
            self.world.change("cordon" if patch["spec"].get("unschedulable") else "patch", name)
            self.edit(name, patch)
            self.world.measure()
        return answer(node)

    def edit(self, name, patch):
        version = str(int(self.nodes[name]["metadata"]["resourceVersion"]) + 1)
        self.nodes[name] = merged(
            merged(self.nodes[name], patch), {"metadata": {"resourceVersion": version}}
        )

    def _evict(self, name):
        if name in self._web and self.ready_replicas(besides=name) < self.min_available:
            return answer({"message": "it would violate the pod's disruption budget"}, 429)
        self.world.change("evict", name)
        del self.pods[name]
        self._web.pop(name, None)
        self.world.measure()
        return answer({}, 201)
