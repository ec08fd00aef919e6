apiVersion: clusteroperator.openshift.io/v1alpha1
kind: ClusterDeployment
metadata:
  name: meadow
  namespace: farm
spec:
  clusterVersionRef: {name: current}
  hardware:
    aws:
      region: eu-west-3
      keyPairName: gardener
      accountSecret: {name: aws}
  config:
    serviceNetowrkSubnet: 10.32.0.0/16
    podNetworkSubnet: 10.40.0.0/16
  defaultHardwareSpec:
    aws: {instanceType: t3.medium}
  machineSets:
    - {nodeType: Master, size: 1}
    - shortName: front
      nodeType: Compute
      infra: true
      size: 1
      hardware:
        aws: {instanceType: c6i.large}
      nodeLabels: {example.com/side: front}
---
apiVersion: clusteroperator.openshift.io/v1alpha1
kind: ClusterVersion
metadata:
  name: current
  namespace: farm
spec:
  version: v3.10.0
  vmImages:
    awsVMImages:
      regionAMIs:
        - {region: us-west-2, ami: ami-0c000000000000001}
        - {region: eu-west-3, ami: ami-0c000000000000002, masterAMI: ami-0c000000000000003}
