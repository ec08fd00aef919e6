# Three zones, private machines, a bastion, and an API that only the office can reach.
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata:
  name: prod.example.com # under a public hosted zone of yours
spec:
  dnsZone: Z0PROD
  kubernetesVersion: 1.36.3
  cloudLabels:
    environment: production
    owner: platform
  networking:
    cilium: {}
  iam:
    allowContainerRegistry: true
  api:
    loadBalancer:
      type: Public
      class: Network
      crossZoneLoadBalancing: true
  kubernetesApiAccess:
    - 198.51.100.0/24 # where you run Pulumi and kubectl
  sshAccess:
    - 198.51.100.0/24
  sshKeyName: prod # an EC2 key pair of yours
  topology:
    bastion:
      bastionPublicName: bastion.prod.example.com
  networkCIDR: 10.20.0.0/16
  subnets:
    - {name: private-a, zone: eu-west-1a, type: Private, cidr: 10.20.32.0/19}
    - {name: private-b, zone: eu-west-1b, type: Private, cidr: 10.20.64.0/19}
    - {name: private-c, zone: eu-west-1c, type: Private, cidr: 10.20.96.0/19}
    - {name: utility-a, zone: eu-west-1a, type: Utility, cidr: 10.20.0.0/22}
    - {name: utility-b, zone: eu-west-1b, type: Utility, cidr: 10.20.4.0/22}
    - {name: utility-c, zone: eu-west-1c, type: Utility, cidr: 10.20.8.0/22}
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
  machineType: m7i.large
  subnets: [private-a]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: control-plane-b
spec:
  role: ControlPlane
  machineType: m7i.large
  subnets: [private-b]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: control-plane-c
spec:
  role: ControlPlane
  machineType: m7i.large
  subnets: [private-c]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: nodes
spec:
  role: Node
  machineType: m7i.xlarge
  minSize: 3
  maxSize: 12
  subnets: [private-a, private-b, private-c]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: batch
spec:
  role: Node
  machineType: m7g.xlarge
  minSize: 0
  maxSize: 30
  subnets: [private-a, private-b, private-c]
  nodeLabels:
    workload: batch
  taints:
    - workload=batch:NoSchedule
  mixedInstancesPolicy:
    instances: [m7g.xlarge, m6g.xlarge, r7g.xlarge]
    onDemandAboveBase: 0
    spotAllocationStrategy: price-capacity-optimized
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: bastions
spec:
  role: Bastion
  machineType: t3.micro
  subnets: [private-a, private-b, private-c]
