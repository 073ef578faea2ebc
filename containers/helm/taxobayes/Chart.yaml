apiVersion: v2
name: taxobayes
description: A sharded metagenomic read classifier whose database is updated while it serves
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
