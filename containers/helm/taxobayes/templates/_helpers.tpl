{{- define "taxobayes.selector" -}}
app.kubernetes.io/name: taxobayes
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .role }}
{{- with .shard }}
taxobayes/shard: {{ quote . }}
{{- end }}
{{- end }}

{{/* Takes `root`, `role` and, for one shard, `shard`. */}}
{{- define "taxobayes.metadata" -}}
{{- /* A StatefulSet's pods get a label of its name and 11 more characters, of at most 63. */ -}}
{{- if gt (len .root.Release.Name) 40 }}{{ fail "the release's name may have at most 40 characters" }}{{ end -}}
name: {{ .root.Release.Name }}-{{ .role }}{{ with .shard }}-{{ . }}{{ end }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- include "taxobayes.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .root.Release.Service }}
{{- end }}

{{- define "taxobayes.ports" -}}
- {name: grpc, port: 50051, targetPort: grpc}
- {name: metrics, port: 9090, targetPort: metrics}
{{- end }}

{{- define "taxobayes.shardAddresses" -}}
{{- $addresses := list }}
{{- range $shard := until (int .Values.shards.count) }}
{{- range $replica := until (int $.Values.shards.replicas) }}
{{- $pod := printf "%s-shard-%d-%d" $.Release.Name (add1 $shard) $replica }}
{{- $addresses = append $addresses (printf "%s.%s-shard.%s.svc:50051" $pod $.Release.Name $.Release.Namespace) }}
{{- end }}
{{- end }}
{{- join "," $addresses }}
{{- end }}
