# The values and their defaults. docs/fleet.md explains them.

image:
  repository: ""  # there is no published image: build and push your own
  tag: ""  # the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: []

clusterDomain: cluster.local

# Each group takes these, unless it has its own. Maps are merged, and lists are replaced.
defaults:
  settings: {}  # the keys of CONFIG.toml
  generateTokens: true
  envSecrets: []  # existing Secrets whose keys are HEATTRAIL_ variables
  fileSecrets: []  # existing Secrets to mount at /secrets/NAME
  storage:
    size: 10Gi  # retention_mb is 4096, and media and models come on top
  resources:
    requests:
      cpu: 500m
      memory: 512Mi
  port: 8000
  serviceType: ClusterIP
  hostNetwork: false
  usb: false
  usbGroupIds: [20, 44, 46]  # dialout, video and plugdev on Debian and Ubuntu
  tolerations: []
  podAnnotations: {}

# groups:
#   yard:
#     nodeName: edge-1
#     streams:
#       - {id: gate, source: "rtsp://viewer:PASSWORD@192.0.2.10/live", detector: warm}
groups: {}
