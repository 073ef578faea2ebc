{{- $shards := dict "root" . "role" "shard" "values" .Values.shards -}}
apiVersion: v1
kind: Service
metadata: {{- include "taxobayes.metadata" $shards | nindent 2 }}
spec:
  clusterIP: None
  # The coordinator asks each pod what it holds, and can then say which is still loading.
  publishNotReadyAddresses: true
  selector: {{- include "taxobayes.selector" $shards | nindent 4 }}
  ports: {{- include "taxobayes.ports" . | nindent 4 }}
{{- range $index := until (int .Values.shards.count) }}
{{- $shard := set (omit $shards) "shard" (add1 $index) }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "taxobayes.metadata" $shard | nindent 2 }}
spec:
  serviceName: {{ $.Release.Name }}-shard
  replicas: {{ int $.Values.shards.replicas }}
  podManagementPolicy: Parallel
  {{- include "taxobayes.pod" $shard | nindent 2 }}
{{- if gt (int $.Values.shards.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "taxobayes.metadata" $shard | nindent 2 }}
spec:
  minAvailable: 1
  selector:
    matchLabels: {{- include "taxobayes.selector" $shard | nindent 6 }}
{{- end }}
{{- end }}
