{{- if not .Values.stopped }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-migrate
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 3
  template:
    metadata:
      labels:
        {{- include "tenfold.labels" . | nindent 8 }}
        app.kubernetes.io/component: migrate
    spec:
      restartPolicy: Never
      {{- include "tenfold.pod" . | nindent 6 }}
      containers:
        - name: migrate
          image: {{ include "tenfold.image" . | quote }}
          args: [migrate]
          resources: {{ toJson .Values.api.resources }}
          {{- include "tenfold.container" . | nindent 10 }}
{{- end }}
