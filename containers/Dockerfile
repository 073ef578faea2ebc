# One image for the command line and every service. From the repository's root:
#   docker build --file containers/Dockerfile --tag taxobayes:0.1.0 .

# Any image with apt whose python3 is 3.11 or newer.
ARG BASE_IMAGE=debian:bookworm-slim

FROM ${BASE_IMAGE} AS base
# Nextflow starts a task with bash and measures it with ps.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bash ca-certificates procps python3 \
    && apt-get clean && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home --home-dir /nonexistent taxobayes \
    && install --directory --mode 1777 /data

# The optional secret `ca` is a certificate bundle for pip, for builds behind a proxy.
FROM base AS dependencies
RUN apt-get update && apt-get install --yes --no-install-recommends python3-pip python3-venv \
    && python3 -m venv --without-pip /opt/taxobayes
ENV PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore
# Bytecode is then checked by content, since image formats do not all keep modification times.
ENV SOURCE_DATE_EPOCH=315532800
WORKDIR /source
COPY pyproject.toml ./
RUN --mount=type=secret,id=ca \
    if [ -s /run/secrets/ca ]; then export PIP_CERT=/run/secrets/ca; fi \
    && python3 -c 'import sys, tomllib; print(*tomllib.load(sys.stdin.buffer)["project"]["dependencies"], sep="\n")' \
        < pyproject.toml > requirements.txt \
    && pip --python /opt/taxobayes/bin/python install --requirement requirements.txt

FROM dependencies AS package
COPY README.md LICENSE ./
COPY services services
# Apptainer passes the host's environment in; with -I, its PYTHONPATH cannot replace our libraries.
RUN --mount=type=secret,id=ca \
    if [ -s /run/secrets/ca ]; then export PIP_CERT=/run/secrets/ca; fi \
    && pip --python /opt/taxobayes/bin/python install --no-deps --no-warn-script-location \
        --root /package . \
    && sed --in-place '1s/$/ -I/' /package/opt/taxobayes/bin/taxobayes

FROM base AS installed
COPY --from=dependencies /opt/taxobayes /opt/taxobayes
COPY --from=package /package/opt/taxobayes /opt/taxobayes
RUN ln --symbolic /opt/taxobayes/bin/taxobayes /usr/local/bin/
ENV TAXOBAYES_CACHE_DIR=/opt/taxobayes/kernels

FROM installed AS kernels
RUN taxobayes compile --portable

FROM installed
COPY --from=kernels /opt/taxobayes/kernels /opt/taxobayes/kernels
LABEL org.opencontainers.image.title="taxobayes" \
      org.opencontainers.image.description="A naive Bayes metagenomic read classifier" \
      org.opencontainers.image.licenses="MIT"
USER 10001:10001
WORKDIR /data
# No entry point: Nextflow and Apptainer start their own commands.
CMD ["taxobayes", "--help"]
