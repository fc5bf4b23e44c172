FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    cargo install --locked --path crates/veriqueue --root /installed

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /installed/bin/veriqueue /usr/local/bin/
# The local judge keeps its model under the home folder; mount a volume there to download it once.
RUN useradd --uid 10001 --create-home --home-dir /var/lib/veriqueue veriqueue
USER 10001
WORKDIR /var/lib/veriqueue
ENTRYPOINT ["veriqueue"]
CMD ["worker"]
