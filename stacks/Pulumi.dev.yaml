config:
  aws:region: us-east-1
  pulumi-kops:spec: dev.yaml
