{{/* A pool's name as Kubernetes allows it. The hash keeps a_b apart from a-b. */}}
{{- define "tenfold.poolLabel" -}}
{{- if not (regexMatch "^[a-z0-9][a-z0-9_-]{0,62}$" .) }}
{{- fail (printf "pools.%s: a name holds up to 63 lower-case letters, digits, - and _" .) }}
{{- else if regexMatch "^[a-z0-9-]{0,23}[a-z0-9]$" . }}{{ . }}
{{- else }}{{ replace "_" "-" . | trunc 16 }}-{{ sha256sum . | trunc 7 }}
{{- end }}
{{- end }}

{{- define "tenfold.labels" -}}
app.kubernetes.io/name: tenfold
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "tenfold.image" -}}
{{ required "Set image to one built from the Dockerfile" .Values.image }}
{{- end }}

{{- define "tenfold.pod" -}}
# Kubernetes would add variables of its own that begin with TENFOLD_.
enableServiceLinks: false
# The pod's first process then reaps orphaned fit processes.
shareProcessNamespace: true
automountServiceAccountToken: false
{{- with .Values.serviceAccount }}
serviceAccountName: {{ quote . }}
{{- end }}
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
volumes:
  - {name: home, emptyDir: {}}
  {{- with .Values.store.claim }}
  - {name: store, persistentVolumeClaim: {claimName: {{ quote . }}}}
  {{- end }}
  {{- range .Values.volumes }}
  - {{ toJson . }}
  {{- end }}
{{- end }}

{{- define "tenfold.container" -}}
{{- $secret := required "Set secret to the name of a Secret" .Values.secret }}
{{- $store := .Values.store }}
{{- $needed := list "TENFOLD_DATABASE_URL" "TENFOLD_BROKER_URL" "TENFOLD_API_KEY" }}
{{- if not (ternary (empty $store.url) (hasPrefix "s3://" $store.url) (not (empty $store.claim))) }}
{{- fail "Set either store.url to an s3:// URL or store.claim: all pods must share one store" }}
{{- end -}}
securityContext:
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
envFrom:
  - secretRef: {name: {{ quote $secret }}}
env:
  {{- /* By name as well, so that no pod starts without them. */}}
  {{- range $needed }}
  - {name: {{ . }}, valueFrom: {secretKeyRef: {name: {{ quote $secret }}, key: {{ . }}}}}
  {{- end }}
  - {name: TENFOLD_HOME, value: /var/lib/tenfold}
  - {name: TENFOLD_STORE_URL, value: {{ $store.url | default "/store" | quote }}}
  {{- range $name, $value := .Values.env }}
  {{- if or (has $name $needed) (regexMatch "^TENFOLD_(WEBHOOK_SECRET|CONNECTIONS)" $name) }}
  {{- fail (printf "env.%s belongs in the Secret" $name) }}
  {{- else if has $name (list "TENFOLD_HOME" "TENFOLD_STORE_URL" "TENFOLD_POOL") }}
  {{- fail (printf "env.%s is set by the chart: see store and pools" $name) }}
  {{- end }}
  - name: {{ quote $name }}
    {{- if kindIs "slice" $value }}
    value: {{ join "," $value | quote }}
    {{- else }}
    {{- /* Helm would print a large number as 8.589934592e+09. */}}
    value: {{ ternary $value (toJson $value) (kindIs "string" $value) | quote }}
    {{- end }}
  {{- end }}
volumeMounts:
  - {name: home, mountPath: /var/lib/tenfold}
  {{- if $store.claim }}
  - {name: store, mountPath: /store}
  {{- end }}
  {{- range .Values.volumeMounts }}
  - {{ toJson . }}
  {{- end }}
{{- end }}
