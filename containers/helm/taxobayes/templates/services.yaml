{{- range $role := list "coordinator" "trainer" "taxonomy" }}
{{- $values := get $.Values $role }}
{{- if dig "enabled" true $values }}
{{- $service := dict "root" $ "role" $role "values" $values }}
---
apiVersion: v1
kind: Service
metadata: {{- include "taxobayes.metadata" $service | nindent 2 }}
spec:
  selector: {{- include "taxobayes.selector" $service | nindent 4 }}
  ports: {{- include "taxobayes.ports" $ | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "taxobayes.metadata" $service | nindent 2 }}
spec:
  replicas: {{ int (dig "replicas" 1 $values) }}
  {{- if eq $role "trainer" }}
  # A database has one writer.
  strategy: {type: Recreate}
  {{- end }}
  {{- include "taxobayes.pod" $service | nindent 2 }}
{{- end }}
{{- end }}
