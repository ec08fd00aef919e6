"""Self-managed Kubernetes on AWS from a kOps cluster spec."""
