{{- range $name, $own := .Values.pools }}
{{- range $key, $_ := $own }}
{{- if not (hasKey $.Values.worker $key) }}
{{- fail (printf "pools.%s.%s is unknown: a pool takes the keys of worker" $name $key) }}
{{- end }}
{{- end }}
{{- $pool := mergeOverwrite (deepCopy $.Values.worker) ($own | default dict) }}
{{- $component := printf "worker-%s" (include "tenfold.poolLabel" $name) }}
{{- $scales := and (gt (int $pool.maxReplicas) 0) (not $.Values.stopped) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $.Release.Name }}-{{ $component }}
spec:
  {{- if not $scales }}
  replicas: {{ ternary 0 $pool.replicas $.Values.stopped }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "tenfold.labels" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $component }}
  template:
    metadata:
      labels:
        {{- include "tenfold.labels" $ | nindent 8 }}
        app.kubernetes.io/component: {{ $component }}
    spec:
      terminationGracePeriodSeconds: {{ int $pool.drainSeconds }}
      nodeSelector: {{ toJson $pool.nodeSelector }}
      tolerations: {{ toJson $pool.tolerations }}
      {{- include "tenfold.pod" $ | nindent 6 }}
      containers:
        - name: worker
          image: {{ $pool.image | default (include "tenfold.image" $) | quote }}
          args: [worker, --pool, {{ quote $name }}, --concurrency, {{ quote $pool.slots }}]
          resources: {{ toJson $pool.resources }}
          {{- include "tenfold.container" $ | nindent 10 }}
          # Not a liveness probe: it fails while Postgres or Redis is away, which a worker outlasts.
          readinessProbe:
            exec: {command: [tenfold, worker, --check]}
            periodSeconds: 30
            timeoutSeconds: 25
{{- if $scales }}
{{- if or (lt (int $pool.replicas) 1) (gt (int $pool.replicas) (int $pool.maxReplicas)) }}
{{- fail (printf "pools.%s.replicas must be from 1 to maxReplicas" $name) }}
{{- end }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ $.Release.Name }}-{{ $component }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ $.Release.Name }}-{{ $component }}}
  minReplicas: {{ $pool.replicas }}
  maxReplicas: {{ $pool.maxReplicas }}
  metrics:
    - type: External
      external:
        metric:
          name: tenfold_pool_units
          selector:
            matchLabels: {pool: {{ quote $name }}}
        target: {type: AverageValue, averageValue: {{ quote $pool.slots }}}
{{- end }}
{{- end }}
