# The device install. docs/deployment.md shows how to build and run it.
FROM python:3.11-slim-bookworm

COPY pyproject.toml README.md LICENSE /opt/source/
COPY edge_smmr /opt/source/edge_smmr
RUN python3 -m venv /opt/edge-smmr && /opt/edge-smmr/bin/pip install --quiet --no-cache-dir /opt/source

# Not root. 44 is the video group of Debian and Raspberry Pi OS, for a USB camera.
USER 1000:44
# Holds model.onnx and camera.toml, and takes the count log.
WORKDIR /data
ENTRYPOINT ["/opt/edge-smmr/bin/edge-smmr"]
CMD ["camera", "--config", "camera.toml"]
