# What test_settings.py looks for.
kind: Cluster
spec:
  kubeAPIServer:
    auditPolicyFile: /etc/audit-policy.yaml
    auditLogPath: /var/log/audit/api.log
    appendAdmissionPlugins: [ExtendedResourceToleration]
    defaultNotReadyTolerationSeconds: 123
  kubeScheduler:
    qps: 77
  kubeProxy:
    metricsBindAddress: 127.0.0.1:10777
    cpuRequest: 7m
  kubeDNS:
    podAnnotations: {example.com/team: dns}
  kubelet:
    maxPods: 77
    evictionSoft: memory.available<1Mi
    evictionSoftGracePeriod: memory.available=1h
  masterKubelet:
    maxPods: 66
  sysctlParameters:
    - net.ipv4.tcp_keepalive_time = 777
  fileAssets:
    - path: /etc/audit-policy.yaml
      roles: [ControlPlane]
      content: |
        apiVersion: audit.k8s.io/v1
        kind: Policy
        rules:
          - level: Metadata
            resources: [{resources: [configmaps], resourceNames: [audited]}]
    - name: greeting
      mode: 0640
      content: "costs $5, or 100% `more`\n"
  hooks:
    - name: before-kubelet
      before: [kubelet.service]
      manifest: |
        Type=oneshot
        ExecStart=/bin/sh -c 'systemctl is-active kubelet >/run/kubelet-at-hook || true'
---
kind: InstanceGroup
metadata:
  name: nodes
spec:
  taints: [example.com/team=blue:PreferNoSchedule]
  kubelet:
    maxPods: 88
