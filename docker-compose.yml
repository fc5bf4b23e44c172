# A fleet on one machine: docker compose up --build
# Every port is on loopback. Set VERIQUEUE_PASSWORD (letters and digits) before opening any.
name: veriqueue

x-veriqueue: &veriqueue
  build:
    context: .
    dockerfile: deploy/Dockerfile
  environment:
    AMQP_URL: amqp://veriqueue:${VERIQUEUE_PASSWORD:-veriqueue}@rabbitmq:5672/%2f
    DATABASE_URL: postgres://veriqueue:${VERIQUEUE_PASSWORD:-veriqueue}@postgres:5432/veriqueue
    # A name with no value is passed on only if it is set outside.
    VERIQUEUE_JUDGE:
    OPENAI_API_KEY:
    OPENAI_BASE_URL:
    ANTHROPIC_API_KEY:
    ANTHROPIC_BASE_URL:
    GEMINI_API_KEY:
    GOOGLE_GEMINI_BASE_URL:
  volumes:
    - home:/var/lib/veriqueue
    - ./examples:/examples:ro
  depends_on:
    postgres:
      condition: service_healthy
    rabbitmq:
      condition: service_healthy
  restart: unless-stopped
  # A worker takes up to 25 s to finish its jobs, and a moment more to hand back the rest.
  stop_grace_period: 40s

services:
  worker:
    <<: *veriqueue
    command: [worker]

  server:
    <<: *veriqueue
    command: [serve, --listen, "0.0.0.0:8780"]
    ports: ["127.0.0.1:8780:8780"]

  postgres:
    image: postgres:18
    environment:
      POSTGRES_USER: veriqueue
      POSTGRES_PASSWORD: ${VERIQUEUE_PASSWORD:-veriqueue}
    volumes: ["postgres:/var/lib/postgresql"]
    ports: ["127.0.0.1:5432:5432"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, veriqueue]
      interval: 3s
      retries: 20
    restart: unless-stopped

  rabbitmq:
    image: rabbitmq:4.2-management
    # RabbitMQ files its data under the host's name, which would otherwise change with the container.
    hostname: rabbitmq
    environment:
      RABBITMQ_DEFAULT_USER: veriqueue
      RABBITMQ_DEFAULT_PASS: ${VERIQUEUE_PASSWORD:-veriqueue}
    volumes: ["rabbitmq:/var/lib/rabbitmq"]
    ports: ["127.0.0.1:5672:5672", "127.0.0.1:15672:15672"]
    healthcheck:
      # Run as root, the check could make an Erlang cookie that the server cannot read.
      test: [CMD, gosu, rabbitmq, rabbitmq-diagnostics, --quiet, check_port_connectivity]
      interval: 5s
      retries: 20
    restart: unless-stopped

volumes:
  home:
  postgres:
  rabbitmq:
