apiVersion: v1
kind: ConfigMap
metadata:
  name: note
data:
  note: {{ .Values.note | quote }}
