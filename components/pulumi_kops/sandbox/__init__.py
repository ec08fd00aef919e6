"""A local AWS and Kubernetes in which the real Pulumi engine runs. Start with `session`."""
