{{/* The selector and pod of any service. Takes `root`, `role`, its `values` and any `shard`. */}}
{{- define "taxobayes.pod" -}}
{{- $all := .root.Values -}}
{{- $writes := eq .role "trainer" -}}
selector:
  matchLabels: {{- include "taxobayes.selector" . | nindent 4 }}
template:
  metadata:
    labels: {{- include "taxobayes.selector" . | nindent 6 }}
    annotations: {{ toJson $all.podAnnotations }}
  spec:
    automountServiceAccountToken: false
    # The links are variables, which for a release named taxobayes would look like our settings.
    enableServiceLinks: false
    terminationGracePeriodSeconds: {{ add $all.drainTimeout 5 }}
    nodeSelector: {{ toJson $all.nodeSelector }}
    tolerations: {{ toJson $all.tolerations }}
    {{- with $all.image.pullSecrets }}
    imagePullSecrets:
      {{- range . }}
      - name: {{ quote . }}
      {{- end }}
    {{- end }}
    topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels: {{- include "taxobayes.selector" . | nindent 12 }}
    securityContext:
      runAsNonRoot: true
      runAsUser: {{ int $all.user }}
      runAsGroup: {{ int $all.group }}
      fsGroup: {{ int $all.group }}
      fsGroupChangePolicy: OnRootMismatch
      seccompProfile: {type: RuntimeDefault}
    containers:
      - name: {{ .role }}
        {{- $repository := required "set image.repository to where you pushed the image" $all.image.repository }}
        image: {{ printf "%s:%v" $repository ($all.image.tag | default .root.Chart.AppVersion) | quote }}
        imagePullPolicy: {{ $all.image.pullPolicy }}
        command: [taxobayes, serve, {{ .role }}]
        {{- $settings := dict
          "TAXOBAYES_DATABASE" (printf "/database/%s" $all.database.folder)
          "TAXOBAYES_CREDENTIALS" "/credentials"
          "TAXOBAYES_MUTUAL_TLS" $all.credentials.mutualTls
          "TAXOBAYES_LISTEN" "0.0.0.0:50051"
          "TAXOBAYES_METRICS" "0.0.0.0:9090"
          "TAXOBAYES_DRAIN_TIMEOUT" $all.drainTimeout }}
        {{- with .shard }}{{ $_ := set $settings "TAXOBAYES_SHARD" . }}{{ end }}
        {{- with .values.spoolGiB }}{{ $_ := set $settings "TAXOBAYES_SPOOL_QUOTA" (printf "%dG" (int .)) }}{{ end }}
        {{- if eq .role "coordinator" }}
        {{- $_ := set $settings "TAXOBAYES_SHARD_ADDRESSES" (include "taxobayes.shardAddresses" .root) }}
        {{- end }}
        env:
          {{- range $name, $value := mergeOverwrite $settings $all.env }}
          {{- /* A number from a values file is a float, which `quote` would write as 8e+09. */}}
          - {name: {{ quote $name }}, value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}}
          {{- end }}
        ports:
          - {name: grpc, containerPort: 50051}
          - {name: metrics, containerPort: 9090}
        # Kubernetes' gRPC probes cannot speak TLS. /livez answers while the index still loads.
        startupProbe:
          httpGet: {scheme: HTTPS, port: metrics, path: /livez}
          periodSeconds: 2
          failureThreshold: 60
        livenessProbe:
          httpGet: {scheme: HTTPS, port: metrics, path: /livez}
          timeoutSeconds: 10
          failureThreshold: 6
        readinessProbe:
          httpGet: {scheme: HTTPS, port: metrics, path: /readyz}
          periodSeconds: 5
          timeoutSeconds: 5
        resources: {{ toJson .values.resources }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
          - {name: database, mountPath: /database, readOnly: {{ not $writes }}}
          - {name: credentials, mountPath: /credentials, readOnly: true}
          - {name: scratch, mountPath: /tmp}
    volumes:
      - name: database
        persistentVolumeClaim:
          claimName: {{ required "set database.claim to the database's PersistentVolumeClaim" $all.database.claim | quote }}
      - name: credentials
        secret:
          secretName: {{ required "set credentials.secret to a Secret made from `taxobayes credentials`" $all.credentials.secret | quote }}
          defaultMode: 288  # 0440
          items:
            {{- $files := list "ca.pem" "server.pem" "server.key" "token" }}
            {{- if $writes }}{{ $files = append $files "write-token" }}{{ end }}
            {{- if and $all.credentials.mutualTls (eq .role "coordinator") }}
            {{- $files = concat $files (list "client.pem" "client.key") }}
            {{- end }}
            {{- range $files }}
            - {key: {{ . }}, path: {{ . }}}
            {{- end }}
      # Larger than the quota, so that a call is refused before the pod would be evicted.
      - name: scratch
        emptyDir: {sizeLimit: {{ add1 (.values.spoolGiB | default 0) }}Gi}
{{- end }}
