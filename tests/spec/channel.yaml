spec:
  images:
  - {name: gce/any, providerID: gce}
  - {name: us/old, providerID: aws, kubernetesVersion: ">=1.4.0 <1.33.0 || =1.35.0"}
  - {name: us/arm64, providerID: aws, architectureID: arm64, kubernetesVersion: ">= 1.33"}
  - {name: us/new, providerID: aws, kubernetesVersion: ">=1.33.0"}
  kubernetesVersions:
  - {range: ">=1.34.0", recommendedVersion: 1.34.10, requiredVersion: 1.34.2}
  - {recommendedVersion: 1.33.13}
  kopsVersions:
  - {range: ">=1.34.0-alpha.1", kubernetesVersion: 1.34.10}
