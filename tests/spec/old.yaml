# A spec as kOps 1.10 wrote it, and as its owner then edited it.
---
apiVersion: kops/v1alpha2
kind: Cluster
metadata:
  creationTimestamp: 2018-08-20T10:11:12Z
  name: shop.k8s.local
spec:
  api:
    loadBalancer:
      type: Public
  authorization:
    alwaysAllow: {}
  channel: stable
  cloudLabels:
    team: "shop"
    release: 1.10
    kubernetes.io/cluster/shop.k8s.local: owned
  cloudProvider: aws
  configBase: s3://shop-state/shop.k8s.local # the old bucket
  # We need the newer overlay driver.
  docker:
    storage: overlay2
  # One member is enough for us.
  etcdClusters:
  - etcdMembers:
    - instanceGroup: master-eu-west-1a
      name: a
    name: main
    version: 3.2.24
  - enableEtcdTLS: false
    etcdMembers:
    - instanceGroup: master-eu-west-1a
      name: a
    name: events
  iam:
    legacy: true
  kubernetesAPIAccess:
  - 0.0.0.0/0
  kubernetesVersion: 1.10.5
  masterPublicName: api.shop.k8s.local
  networkCIDR: 172.20.0.0/16
  networking:
    weave:
      mtu: 8912
  nonMasqueradeCIDR: 100.64.0.0/10
  sshAcess:
  - 0.0.0.0/0
  subnets:
  - cidr: 172.20.32.0/19
    name: eu-west-1a
    type: Public
    zone: eu-west-1a
  topology:
    dns:
      type: Public
    masters: public
    nodes: public

---

apiVersion: kops/v1alpha2
kind: InstanceGroup
metadata:
  creationTimestamp: null
  labels:
    kops.k8s.io/cluster: shop.k8s.local
  name: master-eu-west-1a
spec:
  image: kope.io/k8s-1.10-debian-jessie-amd64-hvm-ebs-2018-08-17
  machineType: m4.large
  maxSize: 1
  minSize: 1
  role: Master
  subnets:
  - eu-west-1a

---

apiVersion: kops/v1alpha2
kind: InstanceGroup
metadata:
  name: nodes
spec:
  additionalUserData:
  - name: hello.sh
    type: text/x-shellscript
    content: |
      #!/bin/sh
      echo hello
  image: kope.io/k8s-1.10-debian-jessie-amd64-hvm-ebs-2018-08-17
  machineType: t2.medium
  maxPrice: 0.10
  role: Node
