"""A control plane that serves beside kOps' own, on a volume that etcd-manager has laid out."""
