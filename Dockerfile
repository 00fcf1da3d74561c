# CUDA and cuDNN arrive as wheels, so the host needs only NVIDIA's driver. See docs/devices.md.
FROM python:3.14.8-slim-trixie

# The gigabytes come first, so that a change to the code does not fetch them again.
COPY requirements-docker.txt /opt/tf-ssl/
RUN pip install --no-cache-dir --requirement /opt/tf-ssl/requirements-docker.txt

COPY . /opt/tf-ssl/
RUN pip install --no-cache-dir --no-deps /opt/tf-ssl && pip check

# Open to any user, so that `docker run --user` can match the owner of a mounted folder.
RUN useradd --uid 1000 --home-dir /work --no-create-home tfssl \
    && mkdir -p /work/data /work/runs \
    && cp -r /opt/tf-ssl/notebooks /work/notebooks \
    && ln -s /work/runs /work/notebooks/runs \
    && chmod -R a+rwX /work
ENV HOME=/work TFDS_DATA_DIR=/work/data/tensorflow_datasets
USER 1000
WORKDIR /work
VOLUME ["/work/data", "/work/runs"]

ENTRYPOINT ["tf-ssl"]
CMD ["--help"]
