FROM python:3.12-slim

# LightGBM needs the system's OpenMP runtime.
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/*

ARG EXTRAS=s3,stats,lightgbm,xgboost
COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt "/source[${EXTRAS}]"

# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --create-home --uid 10001 tenfold && install -d -o tenfold /store
USER 10001
EXPOSE 8000
ENTRYPOINT ["tenfold"]
CMD ["serve", "--host", "0.0.0.0"]
