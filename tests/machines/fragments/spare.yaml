# Tests start single workers in this group, to see a boot fail.
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: spare
spec:
  role: Node
  machineType: t3.medium
  minSize: 0
  maxSize: 2
  subnets: [c]
