FROM python:3.11-slim AS build
RUN python -m venv /opt/underway
COPY . /source
RUN /opt/underway/bin/pip install --no-cache-dir /source

FROM python:3.11-slim
# Only `up` and `demo` use this Redis.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends redis-server \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 underway
COPY --from=build /opt/underway /opt/underway
USER 10001
WORKDIR /home/underway
ENV PATH=/opt/underway/bin:$PATH NUMBA_CACHE_DIR=/home/underway/numba PYTHONUNBUFFERED=1
# Compiles the engine into the image, so that a container starts in seconds.
RUN ["underway", "demo", "--check"]
ENTRYPOINT ["underway"]
CMD ["--help"]
