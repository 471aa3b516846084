apiVersion: v2
name: pickwise
description: A gRPC service that tells labelling platforms which items to label next
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.27.0-0"
