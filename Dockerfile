# One image for every service and command. The base needs glibc, and Python 3.11 or later with venv.
ARG BASE_IMAGE=docker.io/library/python:3.11-slim-bookworm

FROM ${BASE_IMAGE} AS build
RUN python3 -m venv /opt/uv && /opt/uv/bin/pip install --no-cache-dir uv==0.13.15
ENV UV_PROJECT_ENVIRONMENT=/opt/endoparse UV_PYTHON_DOWNLOADS=never UV_NO_CACHE=1 \
    UV_COMPILE_BYTECODE=1
WORKDIR /source
# The dependencies first, so that a change to the code does not fetch them again.
COPY pyproject.toml uv.lock ./
RUN /opt/uv/bin/uv sync --locked --no-dev --extra cluster --no-install-project
COPY . .
RUN /opt/uv/bin/uv sync --locked --no-dev --extra cluster --no-editable

FROM ${BASE_IMAGE}
COPY --from=build /opt/endoparse /opt/endoparse
# Triton starts with a copy of /models.
RUN mkdir /models \
    && ln -s /opt/endoparse/lib/python*/site-packages/endoparse/model_repository/* /models \
    && useradd --uid 10001 --home-dir /tmp --shell /usr/sbin/nologin endoparse \
    && install --directory --owner 10001 --group 10001 --mode 700 /data /repository
ENV PATH=/opt/endoparse/bin:$PATH
# A number, so that a kubelet can tell that it is not root.
USER 10001:10001
WORKDIR /data
ENTRYPOINT ["endoparse"]
