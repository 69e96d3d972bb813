FROM python:3.11-slim AS build
RUN pip install --no-cache-dir uv
WORKDIR /source
COPY pyproject.toml uv.lock README.md LICENSE ./
ENV UV_PROJECT_ENVIRONMENT=/opt/bitspike
RUN uv sync --frozen --no-dev --no-cache --no-install-project
COPY core core
COPY app app
RUN uv sync --frozen --no-dev --no-cache --no-editable

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home bitspike && install -d -o bitspike /data /var/cache/bitspike
COPY --from=build /opt/bitspike /opt/bitspike
USER 10001
# Kernels compiled for a generic processor load on whichever one runs the image.
ENV PATH=/opt/bitspike/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/bitspike \
    NUMBA_CPU_NAME=generic \
    BITSPIKE_HOST=0.0.0.0 \
    BITSPIKE_PORT=8000 \
    BITSPIKE_DATA_DIR=/data
RUN python -c "from bitspike.http.warm_up import warm_up; warm_up()"
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD python -c "import urllib.request; urllib.request.urlopen('http://127.0.0.1:$BITSPIKE_PORT/readyz')"
ENTRYPOINT ["bitspike"]
CMD ["serve"]
