"""The little of AWS that a machine needs, without an SDK."""
