#!/bin/sh
# What `make demo` runs in the sandbox: bring the dev stack up, and look at the cluster.
set -eu

pulumi up --stack dev --yes --skip-preview
pulumi stack output --stack dev --show-secrets kubeconfig > "$KUBECONFIG"

echo
kubectl get nodes --label-columns topology.kubernetes.io/zone,node.kubernetes.io/instance-type
echo
kubectl get deployments --namespace kube-system

pulumi-kops diagram stacks/dev.yaml --output dev.svg
echo
echo "The API server is real. The machines are simulated, so no pod runs."
echo "A picture of the cluster is in dev.svg."
