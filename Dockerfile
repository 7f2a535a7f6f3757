FROM python:3.11-slim AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md ./
COPY errmgr errmgr
COPY web web
RUN python -m venv /opt/errmgr \
    && /opt/errmgr/bin/pip install --no-cache-dir --constraint constraints.txt ".[postgres]"

FROM python:3.11-slim
RUN groupadd --gid 10001 errmgr \
    && useradd --uid 10001 --gid errmgr --no-create-home errmgr \
    && install --directory --owner errmgr --group errmgr --mode 700 /data
COPY --from=build /opt/errmgr /opt/errmgr
ENV PATH=/opt/errmgr/bin:$PATH ERRMGR_DATA_DIR=/data PYTHONUNBUFFERED=1
USER 10001:10001
VOLUME /data
EXPOSE 8750
HEALTHCHECK --interval=15s --timeout=5s --start-period=20s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8750/healthz', timeout=4)"]
ENTRYPOINT ["errmgr"]
CMD ["serve", "--host", "0.0.0.0"]
