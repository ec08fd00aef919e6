config:
  aws:region: eu-west-1
  pulumi-kops:spec: prod.yaml
