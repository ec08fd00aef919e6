apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata:
  name: five.example.com
spec:
  kubernetesVersion: 1.34.3
  networking:
    kubenet: {}
  topology:
    dns:
      type: None
  api:
    loadBalancer:
      type: Public
      class: Network
  kubernetesApiAccess: [198.51.100.0/24]
  subnets:
    - {name: a, zone: us-east-1a, type: Public}
    - {name: b, zone: us-east-1b, type: Public}
    - {name: c, zone: us-east-1c, type: Public}
  etcdClusters:
    - name: main
      etcdMembers:
        - {name: a, instanceGroup: control-plane-a}
        - {name: b, instanceGroup: control-plane-b}
        - {name: c, instanceGroup: control-plane-c}
    - name: events
      etcdMembers:
        - {name: a, instanceGroup: control-plane-a}
        - {name: b, instanceGroup: control-plane-b}
        - {name: c, instanceGroup: control-plane-c}
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: control-plane-a
spec:
  role: ControlPlane
  machineType: t3.medium
  subnets: [a]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: control-plane-b
spec:
  role: ControlPlane
  machineType: t3.medium
  subnets: [b]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: control-plane-c
spec:
  role: ControlPlane
  machineType: t3.medium
  subnets: [c]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: nodes
spec:
  role: Node
  machineType: t3.medium
  minSize: 2
  maxSize: 2
  subnets: [a, b]
