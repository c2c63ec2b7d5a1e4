FROM python:3.13-slim AS build
RUN python -m venv /opt/pith
COPY . /src
RUN /opt/pith/bin/pip install --no-cache-dir --constraint /src/requirements.lock /src

FROM python:3.13-slim
RUN useradd --uid 10001 --user-group --create-home pith \
    && install --directory --owner pith --group pith --mode 700 /var/lib/pith
COPY --from=build /opt/pith /opt/pith
ENV PATH=/opt/pith/bin:$PATH PITH_HOME=/var/lib/pith PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /var/lib/pith
VOLUME /var/lib/pith
HEALTHCHECK --interval=30s --timeout=10s --start-period=30s CMD ["pith", "health"]
CMD ["pith", "up"]
