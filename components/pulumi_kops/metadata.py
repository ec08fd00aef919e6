"""What a machine can learn about itself and its cluster from AWS."""

from pulumi_kops.agent.metadata import Instance, Metadata, NotFound

__all__ = ["Instance", "Metadata", "NotFound"]
