"""Kubernetes objects by their manifests."""

import contextlib
import time

from pulumi_kops.sandbox.kubeclient import Client, Manifest, NotFound

_NEW_KIND_PATIENCE_SECONDS = 5


class Api:
    def __init__(self, client: Client, default_namespace: str) -> None:
        self._client = client
        self._default_namespace = default_namespace
        self._kinds: dict[tuple[str, str], Manifest] = {}

    def find(self, manifest: Manifest) -> Manifest | None:
        try:
            return self._client.request("GET", self._path(manifest))
        except NotFound:
            return None

    def apply(
        self, manifest: Manifest, manager: str, *, force: bool = False, dry_run: bool = False
    ) -> Manifest:
        """Server-side apply. A real one waits briefly for a new CRD's kind to be served."""
        return self._client.request(
            "PATCH",
            self._path(manifest, patience=0 if dry_run else _NEW_KIND_PATIENCE_SECONDS),
            manifest,
            content_type="application/apply-patch+yaml",
            fieldManager=manager,
            fieldValidation="Strict",
            force=str(force).lower(),
            **({"dryRun": "All"} if dry_run else {}),
        )

    def delete(self, manifest: Manifest) -> None:
        with contextlib.suppress(NotFound):
            path = self._path(manifest)
            # There may be no controllers to finish a foreground delete, or a namespace's.
            deleted = self._client.request("DELETE", path, propagationPolicy="Background")
            if deleted["kind"] == "Namespace":
                deleted["metadata"].pop("resourceVersion")
                self._client.request("PUT", f"{path}/finalize", deleted | {"spec": {}})

    def _path(self, manifest: Manifest, patience: float = 0) -> str:
        version, metadata = manifest["apiVersion"], manifest["metadata"]
        root = f"/apis/{version}" if "/" in version else f"/api/{version}"
        deadline = time.monotonic() + patience
        while (kind := self._discover(root, manifest["kind"])) is None:
            if time.monotonic() >= deadline:
                raise NotFound(f"the API server has no kind {manifest['kind']} in {version}")
            time.sleep(0.2)
        namespace = metadata.get("namespace") or self._default_namespace
        scope = f"/namespaces/{namespace}" if kind["namespaced"] else ""
        return f"{root}{scope}/{kind['name']}/{metadata['name']}"

    def _discover(self, root: str, kind: str) -> Manifest | None:
        if (root, kind) not in self._kinds:
            with contextlib.suppress(NotFound):
                resources = self._client.request("GET", root)["resources"]
                self._kinds |= {(root, r["kind"]): r for r in resources if "/" not in r["name"]}
        return self._kinds.get((root, kind))
