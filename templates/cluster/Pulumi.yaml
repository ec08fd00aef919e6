name: ${PROJECT}
description: ${DESCRIPTION}
runtime:
  name: python
  options:
    toolchain: pip
    virtualenv: "" # the active environment, which has pulumi-kops
template:
  description: Self-managed Kubernetes on AWS from a kOps cluster spec
  quickstart: |
    Write a spec, then run Pulumi in the environment that has pulumi-kops:
        pulumi-kops new NAME --zones A,B,C > cluster.yaml
  config:
    aws:region:
      description: The region of the cluster's zones
      default: us-east-1
