apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-api
spec:
  replicas: {{ ternary 0 .Values.api.replicas .Values.stopped }}
  selector:
    matchLabels:
      {{- include "tenfold.labels" . | nindent 6 }}
      app.kubernetes.io/component: api
  template:
    metadata:
      labels:
        {{- include "tenfold.labels" . | nindent 8 }}
        app.kubernetes.io/component: api
    spec:
      {{- include "tenfold.pod" . | nindent 6 }}
      containers:
        - name: api
          image: {{ include "tenfold.image" . | quote }}
          args: [api, --host, 0.0.0.0, --port, "8000"]
          ports:
            - {name: http, containerPort: 8000}
          resources: {{ toJson .Values.api.resources }}
          {{- include "tenfold.container" . | nindent 10 }}
          # Only the start waits for /readyz. Later, losing Redis would take every replica
          # out of the Service at once, though they still accept jobs.
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # Requests still arrive while the Service learns that this pod is going.
            preStop:
              exec: {command: [sleep, "5"]}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-api
  labels:
    {{- include "tenfold.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "tenfold.labels" . | nindent 4 }}
    app.kubernetes.io/component: api
  ports:
    - {name: http, port: 8000, targetPort: http}
