FROM python:3.11-slim
COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source \
    && rm -r /source \
    && useradd --create-home earlyrisk \
    && install -d -o earlyrisk /home/earlyrisk/.cache
USER earlyrisk
WORKDIR /home/earlyrisk
ENTRYPOINT ["earlyrisk"]
