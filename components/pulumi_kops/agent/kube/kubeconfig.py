"""The text of a kubeconfig. It loads no client, since `validate` imports it too."""

import json

from pulumi_kops.agent.config import Document


def kubeconfig_of(name: str, cluster: Document, user: Document) -> str:
    return json.dumps(
        {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": name, "user": user}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
            "current-context": name,
        }
    )
