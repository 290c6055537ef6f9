# One image for the head, CPU workers and GPU workers. Its inputs are checked by tests, but it has
# never been built. From the root of the repository:
#
#   docker build -f cluster/Dockerfile -t REGISTRY/amended:0.1.0 .
FROM rayproject/ray:2.61.0-py311

# PyTorch's wheels bring CUDA, so a GPU node only has to lend its driver.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    PIP_NO_CACHE_DIR=1 \
    RAY_USAGE_STATS_ENABLED=0
# WORKDIR alone may leave the folder to root, and pip builds in it.
RUN mkdir /home/ray/amended
WORKDIR /home/ray/amended

# The largest dependency has a layer of its own, which a change to the code does not rebuild.
COPY --chown=ray constraints.txt ./
RUN pip install --constraint constraints.txt torch

COPY --chown=ray pyproject.toml README.md LICENSE ./
COPY --chown=ray amended amended
COPY --chown=ray jobs jobs
RUN pip install --constraint constraints.txt .

# The default model is in the image, so a new node downloads and assembles nothing.
RUN python -c "import amended; amended.Tagger({'bank': ['a lender']}).tag('The bank lent it.')"
