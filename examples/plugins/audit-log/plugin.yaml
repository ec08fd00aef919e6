metadata:
  name: audit-log
  version: 1.0.0
  description: Logs who changed what through the API, to a file on each control plane.
spec:
  cluster:
    values:
      keepDays: 30
      logReads: false
    machine:
      roles:
        controller:
          files:
            - path: /etc/audit-log/policy.yaml
              permissions: 0600
              source:
                path: policy.yaml
    kubernetes:
      apiserver:
        flags:
          - {name: audit-policy-file, value: /etc/audit-log/policy.yaml}
          - {name: audit-log-path, value: /var/log/audit-log/api.log}
          - {name: audit-log-maxage, value: "{{ .Values.keepDays }}"}
          - {name: audit-log-maxbackup, value: 10}
          - {name: audit-log-maxsize, value: 100}
        volumes:
          - {name: policy, path: /etc/audit-log, readOnly: true}
          - {name: logs, path: /var/log/audit-log}
