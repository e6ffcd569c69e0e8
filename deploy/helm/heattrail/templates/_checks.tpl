{{/* What values.schema.json cannot see. No message repeats a value that may be a secret. */}}
{{- define "heattrail.check" }}
  {{- $at := printf "groups.%s" .key }}
  {{- if not .root.Values.image.repository }}
    {{- fail "Set image.repository to where you pushed the image. There is no published one." }}
  {{- end }}
  {{- if not (regexMatch "^[a-z][a-z0-9-]{0,62}$" .name) }}
    {{- fail (printf "%s: %q cannot name a Service. Start the release's name with a letter, use no dot, and keep the two names within 63 characters." $at .name) }}
  {{- end }}

  {{- if not .generateTokens }}
    {{- if not .envSecrets }}
      {{- fail (printf "%s: generateTokens is false, so name a Secret that holds HEATTRAIL_TOKEN in envSecrets." $at) }}
    {{- end }}
    {{- if regexMatch `(?m)://([^"\\]|\\.)*@|^"(\w*token|\w*password|notify|webhook|webhook_secret)" =` .config }}
      {{- fail (printf "%s: generateTokens is false, so nothing salts the pod's checksum. Move its tokens, passwords, webhook and notify to a Secret in envSecrets." $at) }}
    {{- end }}
  {{- end }}

  {{- $hasDevicePlugin := regexMatch "/" (keys (.resources.limits | default dict) | join " ") }}
  {{- $uses := list (printf "the volume %s" .claim) (printf "the node name %q in messages" .settings.node) }}
  {{- range .cameras }}
    {{- if and (hasPrefix "gige:" .) (not $.hostNetwork) }}
      {{- fail (printf "%s: a GigE camera cannot stream into a pod's own network. Set hostNetwork: true." $at) }}
    {{- end }}
    {{- if and (hasPrefix "usb:" .) (not $.usb) (not $hasDevicePlugin) }}
      {{- fail (printf "%s: a USB camera needs its devices. Set usb: true, or ask a device plugin in resources.limits." $at) }}
    {{- end }}
    {{- $uses = append $uses (printf "the camera %s on %s" . $.nodeName) }}
  {{- end }}
  {{- if .hostNetwork }}
    {{- range $port := include "heattrail.ports" . | fromYaml }}
      {{- $uses = append $uses (printf "port %v on %s" $port $.nodeName) }}
    {{- end }}
  {{- end }}
  {{- range $use := $uses }}
    {{- with get $.taken $use }}
      {{- fail (printf "%s and %s both use %s. Give each its own." . $at $use) }}
    {{- end }}
    {{- $_ := set $.taken $use $at }}
  {{- end }}
{{- end }}
