metadata:
  name: work-queue
  version: 1.0.0
  description: An SQS queue that the workers may use, and a ConfigMap that tells pods its name.
spec:
  cluster:
    values:
      name: '{{ .Config.ClusterName | replace "." "-" }}-work'
      namespace: default
      visibilitySeconds: 300
    cloudformation:
      stacks:
        root:
          resources:
            source:
              path: resources.json
          outputs:
            content: |
              {"QueueUrl": {"Value": {"Ref": "Queue"}}}
    kubernetes:
      manifests:
        - name: work-queue
          content: |
            apiVersion: v1
            kind: ConfigMap
            metadata:
              name: work-queue
              namespace: {{ quote .Values.namespace }}
            data:
              AWS_REGION: {{ quote .Config.Region }}
              QUEUE_NAME: {{ quote .Values.name }}
