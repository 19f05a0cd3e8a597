apiVersion: v2
name: crowdwatch
description: Watches CCTV cameras and warns when a crowd gathers or gets dangerously dense.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
