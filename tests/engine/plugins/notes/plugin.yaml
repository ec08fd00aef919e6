metadata: {name: notes, version: 1}
spec:
  cluster:
    pki:
      keypairs:
        - name: notes
          commonName: notes
          dnsNames: ["notes.{{ .Config.ClusterName }}"]
          duration: 8760h
          usages: [server]
          signer: ca
    machine:
      roles:
        worker:
          files:
            - {path: /etc/notes/key.pem, source: {path: credentials/notes-key.pem}}
    kubernetes:
      manifests:
        - content: |
            apiVersion: v1
            kind: Secret
            metadata: {name: notes, namespace: default}
            type: kubernetes.io/tls
            data:
              tls.crt: {{ readFile "credentials/notes.pem" | b64enc }}
              tls.key: {{ readFile "credentials/notes-key.pem" | b64enc }}
    helm:
      releases:
        - {name: notes, chart: chart, namespace: notes, values: {note: from the plugin}}
    cloudformation:
      stacks:
        nodePool:
          outputs:
            content: '{"Group": {"Value": {"Ref": "Workers"}}, "Vpc": {"Value": {"Ref": "VPC"}}}'
