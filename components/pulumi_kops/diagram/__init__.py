"""Draws a cluster as a self-contained SVG."""

from pulumi_kops.diagram.drawing import draw

__all__ = ["draw"]
