FROM python:3.11-slim
# Such as gpu, or train for a fine-tuned bundle.
ARG EXTRAS=""
COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt "/source${EXTRAS:+[$EXTRAS]}" \
    && rm -r /source \
    && useradd --create-home earlyrisk \
    && install -d -o earlyrisk /home/earlyrisk/.cache
USER earlyrisk
WORKDIR /home/earlyrisk
ENTRYPOINT ["earlyrisk"]
