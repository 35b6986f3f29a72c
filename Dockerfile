# Any Debian with Python 3.11 or later will do.
ARG BASE=docker.io/library/python:3.12-slim
FROM ${BASE}

# LightGBM needs the system's OpenMP runtime.
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/*

# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --create-home --uid 10001 tenfold && install -d -o tenfold /store /data \
    && python3 -m venv /opt/tenfold
ENV PATH=/opt/tenfold/bin:$PATH

# The dependencies come before the source, so that a change to the source reuses their layer.
ARG EXTRAS=s3,stats,lightgbm,xgboost,catboost,imbalanced-learn
COPY pyproject.toml constraints.txt /source/
RUN python -c "import os, tomllib; \
project = tomllib.load(open('/source/pyproject.toml', 'rb'))['project']; \
extras = [project['optional-dependencies'][e] for e in os.environ['EXTRAS'].split(',') if e]; \
print(*sum(extras, project['dependencies']), sep='\n')" > /source/requirements.txt \
    && pip install --no-cache-dir -c /source/constraints.txt -r /source/requirements.txt

COPY . /source
RUN pip install --no-cache-dir --no-deps /source && pip check

USER 10001
EXPOSE 8000
ENTRYPOINT ["tenfold"]
CMD ["serve", "--host", "0.0.0.0"]
