apiVersion: v2
name: tenfold
description: Cross-validation as a service, on your own Postgres, Redis and store
version: 0.2.0
