"""A provider's configuration, and the cluster that it leads to."""

import ssl
from pathlib import Path

import yaml

from pulumi_kops.sandbox.kubeclient import ApiError, Client, Manifest, active_entry
from pulumi_kops.sandbox.plugins.kube.api import Api
from pulumi_kops.sandbox.plugins.provider import Diff, ProviderError, changed_keys
from pulumi_kops.sandbox.plugins.values import UNKNOWN, Properties, reveal
from pulumi_kops.sandbox.settings import Settings

_UNSUPPORTED = {"cluster", "renderYamlToDirectory"}
_UNUSABLE = (ApiError, KeyError, OSError, ValueError, ssl.SSLError, yaml.YAMLError)


class Connection:
    """Tested once and never awaited, as the official provider does."""

    def __init__(self, config: Properties, settings: Settings) -> None:
        if unsupported := _UNSUPPORTED & set(config):
            raise ProviderError(f"the sandbox's provider does not support {sorted(unsupported)}")
        self._config = config
        self.context: str | None = config.get("context")
        self.namespace: str = config.get("namespace") or "default"
        self.failure = ""
        try:
            self.kubeconfig = _load(config.get("kubeconfig") or str(settings.kubeconfig))
            context = active_entry(self.kubeconfig, "context", self.context)
            self.namespace = config.get("namespace") or context.get("namespace") or "default"
            client = Client(self.kubeconfig, settings, self.context)
            client.request("GET", "/api")
            self._api = Api(client, self.namespace)
        except _UNUSABLE as error:
            self.failure = f"configured Kubernetes cluster is unreachable: {error}"

    @property
    def api(self) -> Api:
        self.require()
        return self._api

    def require(self) -> None:
        if self.failure:
            raise ProviderError(self.failure)

    def has(self, switch: str) -> bool:
        return self._config.get(switch) in (True, "true")


def diff_config(olds: Properties, news: Properties) -> Diff:
    """Whatever might mean another cluster replaces the provider, and so all of its objects."""
    olds, news = reveal(olds), reveal(news)
    changed = changed_keys(olds, news) - {"version"}
    if "clusterIdentifier" in olds and "clusterIdentifier" in news:
        return Diff(changed, changed & {"clusterIdentifier"})
    selectors = changed & {"kubeconfig", "context"}
    unknown = any(news.get(key) is UNKNOWN for key in selectors)
    return Diff(changed, selectors if unknown or _cluster(olds) != _cluster(news) else set())


def _cluster(config: Properties) -> Manifest | None:
    try:
        return active_entry(_load(config["kubeconfig"]), "cluster", config.get("context"))
    except _UNUSABLE:
        return None


def _load(text_or_path: str) -> Manifest:
    document = yaml.safe_load(text_or_path)
    if isinstance(document, str):
        document = yaml.safe_load(Path(document).expanduser().read_bytes())
    if not isinstance(document, dict):
        raise ValueError("the kubeconfig is not a YAML mapping")
    return document
