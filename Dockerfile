# Any Debian or Ubuntu image whose `python3` is 3.11 or newer and has venv.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
ARG EXTRAS=cameras,detect
RUN apt-get update && apt-get install --yes --no-install-recommends binutils
WORKDIR /source
COPY . .
# Wheels only: the base has no compiler. pip stays, so that an image built on this one can add to it.
RUN python3 -m venv /opt/heattrail \
    && /opt/heattrail/bin/pip install --no-cache-dir --no-compile --only-binary :all: \
        --constraint constraints.txt ".${EXTRAS:+[$EXTRAS]}" \
    && deploy/image/trim.sh /opt/heattrail \
    && install deploy/compose/healthcheck.py /opt/heattrail/bin/heattrail-healthcheck \
    && install deploy/systemd/backup.py /opt/heattrail/bin/heattrail-backup

FROM ${BASE}
# libusb is for the Tau grabber.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libusb-1.0-0 \
    && apt-get clean \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 heattrail \
    && useradd --uid 10001 --gid 10001 --home-dir /data --shell /usr/sbin/nologin heattrail \
    && install -d -m 700 -o 10001 -g 10001 /data
COPY --from=build /opt/heattrail /opt/heattrail
# With HOME in the volume, a downloaded model outlives the container.
ENV PATH=/opt/heattrail/bin:$PATH HOME=/data HEATTRAIL_DATA_DIR=/data HEATTRAIL_HOST=0.0.0.0
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=30s --timeout=10s --start-period=90s CMD ["heattrail-healthcheck"]
ENTRYPOINT ["heattrail"]
CMD ["serve"]
