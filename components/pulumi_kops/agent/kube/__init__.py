"""The kubelet, the static pods and the cluster-wide objects."""
