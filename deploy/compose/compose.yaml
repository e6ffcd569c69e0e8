# heattrail and a broker. docs/deploy.md says how to make the .env file that this needs.
name: heattrail

x-confined: &confined
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local # it rotates; the default driver fills the disk

services:
  heattrail:
    <<: *confined
    image: heattrail
    build: ../..
    pull_policy: never # a registry's image of this name would be a stranger's
    init: true
    depends_on: [mosquitto]
    environment:
      HEATTRAIL_CONFIG: /config/heattrail.toml
      # A container's own host name changes with each upgrade, and the topics would change with it.
      HEATTRAIL_NODE: ${NODE:?set it in .env to the name of this box}
      HEATTRAIL_TOKEN: ${TOKEN:?set it in .env, as docs/deploy.md shows}
      HEATTRAIL_VIEWER_TOKEN: ${VIEWER_TOKEN:-}
      HEATTRAIL_TIMEZONE: ${TIMEZONE:-} # a container's own is UTC
      HEATTRAIL_NOTIFY: ${NOTIFY:-}
      HEATTRAIL_PUBLIC_URL: ${PUBLIC_URL:-}
      HEATTRAIL_MQTT: mqtt://mosquitto
      HEATTRAIL_MQTT_USERNAME: heattrail
      HEATTRAIL_MQTT_PASSWORD: &password ${MQTT_PASSWORD:?set it in .env, as docs/deploy.md shows}
    ports: ["${HTTP_ADDRESS:-127.0.0.1}:8000:8000"]
    volumes:
      - ./config:/config:ro
      - data:/data

  mosquitto:
    <<: *confined
    image: eclipse-mosquitto:2.0
    user: "1883:1883"
    working_dir: /mosquitto
    entrypoint: [sh, config/start.sh]
    environment:
      MQTT_PASSWORD: *password
      SUBSCRIBER_PASSWORD: ${SUBSCRIBER_PASSWORD:?set it in .env, as docs/deploy.md shows}
    ports: ["${MQTT_ADDRESS:-127.0.0.1}:1883:1883"]
    volumes:
      - ./mosquitto:/mosquitto/config:ro
      - broker:/mosquitto/data

volumes:
  data:
  broker:
