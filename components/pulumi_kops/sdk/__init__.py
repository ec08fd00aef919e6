"""Makes Pulumi's SDKs start sooner and wait less, and changes nothing that they do.

It leans on how they are built. Where that is not as expected, they are merely as slow as before.
"""
