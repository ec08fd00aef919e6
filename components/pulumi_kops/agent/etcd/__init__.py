"""The etcd members of a control plane."""
