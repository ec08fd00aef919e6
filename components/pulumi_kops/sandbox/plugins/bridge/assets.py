"""Terraform takes a file's path where Pulumi takes an asset."""

from pathlib import Path

from pulumi_kops.sandbox.plugins.cache import cached
from pulumi_kops.sandbox.plugins.provider import ProviderError
from pulumi_kops.sandbox.plugins.values import Asset, Properties


def as_paths(inputs: Properties, folder: Path) -> Properties:
    """Each file is named by its content, so that new content shows as a change."""
    assets = {key: value for key, value in inputs.items() if isinstance(value, Asset)}
    return inputs | {key: str(_store(asset, folder)) for key, asset in assets.items()}


def _store(asset: Asset, folder: Path) -> Path:
    if asset.fields.get("uri"):
        raise ProviderError("the sandbox does not download remote assets; use a FileAsset")
    source, text = asset.fields.get("path"), asset.fields.get("text")
    path = folder / str(asset.fields["hash"])
    if source or text is not None:  # the engine leaves the content out when it asks for a diff
        cached(path, lambda: Path(source).read_bytes() if source else str(text).encode())
    return path
