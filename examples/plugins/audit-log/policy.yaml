apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  # Every access to a Secret, and never its content
  - level: Metadata
    resources:
      - {group: "", resources: [secrets]}
  # Heartbeats
  - level: None
    resources:
      - {group: coordination.k8s.io, resources: [leases]}
      - {group: "", resources: [events, nodes/status]}
  {{- if not .Values.logReads }}
  - level: None
    verbs: [get, list, watch]
  {{- end }}
  - level: Metadata
