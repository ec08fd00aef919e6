"""Brings the user's tags to what already runs. EC2 copies a template's only at launch."""

from pulumi_kops.ops.retagging.changes import Labels, lacking_tags, retag

__all__ = ["Labels", "lacking_tags", "retag"]
