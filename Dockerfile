FROM python:3.11-slim AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /src
COPY requirements-image.lock .
RUN python -m venv --without-pip /opt/moorline \
 && python -m pip --python /opt/moorline/bin/python install --compile --no-deps -r requirements-image.lock
COPY . .
RUN python -m pip --python /opt/moorline/bin/python install --compile --no-deps .

FROM python:3.11-slim
# The base image ships without bytecode, and our user may not write any.
RUN python -m compileall -q -x '/(tests?|site-packages)/' /usr/local/lib/python3.11 \
 && useradd --uid 10001 --user-group --create-home --home-dir /data moorline
COPY --from=build /opt/moorline /opt/moorline
ENV PATH=/opt/moorline/bin:$PATH MOORLINE_HOME=/data PORT=8080 PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /data
EXPOSE 8080
ENTRYPOINT ["moorline"]
CMD ["serve", "--host", "0.0.0.0"]
