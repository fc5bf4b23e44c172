"""Spans at a steady rate into `POST /v1/traces`, until each trace is a job. No worker runs."""

import os
import time
from collections.abc import Iterator

import psutil
import psycopg
import urllib3
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import ResourceSpans, ScopeSpans, Span
from psycopg import sql
from rig import Figures, Rig, cpu_seconds, free_port, fresh_rig, peak_mib, texts, wait_until

SPANS_A_SECOND = 2000
SECONDS = int(os.environ.get("BENCH_SECONDS", "120"))
SPANS_A_TRACE = 4
# The SDKs send 512 spans at a time.
TRACES_A_REQUEST = 128


def spans_of(number: int, text: str) -> list[Span]:
    """A request that retrieves a passage, queries a database and has a model answer."""
    steps = [
        {"http.route": "/chat", "user.id": f"user-{number}"},
        {"openinference.span.kind": "RETRIEVER", "retrieval.documents.0.document.content": text},
        {"db.system.name": "postgresql", "db.query.text": "SELECT * FROM orders WHERE id = $1"},
        {
            "openinference.span.kind": "LLM",
            "llm.input_messages.0.message.role": "user",
            "llm.input_messages.0.message.content": "Where is my order?",
            "llm.output_messages.0.message.role": "assistant",
            "llm.output_messages.0.message.content": f"Your order is {number}. {text[-300:]}",
        },
    ]
    spans = []
    for step, attributes in enumerate(steps, start=1):
        pairs = [
            KeyValue(key=key, value=AnyValue(string_value=it)) for key, it in attributes.items()
        ]
        span = Span(
            trace_id=number.to_bytes(16),
            span_id=step.to_bytes(8),
            parent_span_id=b"" if step == 1 else (1).to_bytes(8),
            name=f"step {step}",
            start_time_unix_nano=step,
            end_time_unix_nano=step + 1,
            attributes=pairs,
        )
        spans.append(span)
    return spans


def request_bodies(count: int) -> list[bytes]:
    jobs = enumerate(texts(count * TRACES_A_REQUEST), start=1)
    bodies = []
    for _ in range(count):
        scope = ScopeSpans()
        for _ in range(TRACES_A_REQUEST):
            number, job = next(jobs)
            scope.spans.extend(spans_of(number, job["text"]))
        request = ExportTraceServiceRequest(resource_spans=[ResourceSpans(scope_spans=[scope])])
        bodies.append(request.SerializeToString())
    return bodies


def count_rows(rig: Rig, table: str) -> int:
    with psycopg.connect(rig.env["DATABASE_URL"]) as connection:
        query = sql.SQL("SELECT count(*) FROM {}").format(sql.Identifier(table))
        [(count,)] = connection.execute(query)
    return int(count)


def steady_stream() -> Iterator[Figures]:
    spans_a_request = TRACES_A_REQUEST * SPANS_A_TRACE
    bodies = request_bodies(SECONDS * SPANS_A_SECOND // spans_a_request)
    spans = len(bodies) * spans_a_request
    with fresh_rig() as rig:
        address = f"127.0.0.1:{free_port()}"
        server = rig.start("veriqueue", "serve", "--listen", address)
        token = rig.veriqueue("token", "create", "--role", "submit").strip()
        headers = {"authorization": f"Bearer {token}", "content-type": "application/x-protobuf"}
        until_listening = urllib3.Retry(connect=10, backoff_factor=0.2)
        urllib3.request("GET", f"http://{address}/readyz", retries=until_listening)

        started = time.monotonic()
        resident_mib = []
        for number, body in enumerate(bodies):
            due = started + number * spans_a_request / SPANS_A_SECOND
            time.sleep(max(0, due - time.monotonic()))
            url = f"http://{address}/v1/traces"
            answer = urllib3.request("POST", url, body=body, headers=headers, timeout=60)
            assert (answer.status, answer.data) == (200, b""), answer.data
            resident_mib.append(psutil.Process(server.pid).memory_info().rss >> 20)
        sent = time.monotonic()
        wait_until(lambda: count_rows(rig, "traces") == 0, interval=0.5)

        quarter = len(resident_mib) // 4
        yield {
            "spans": spans,
            "spans_a_second": round(spans / (sent - started)),
            "jobs": count_rows(rig, "jobs"),
            "seconds_to_last_job": round(time.monotonic() - sent, 1),
            "server_cpu_ms_a_span": round(1000 * cpu_seconds([server]) / spans, 3),
            "server_mib_by_quarter": [max(resident_mib[quarter * n :][:quarter]) for n in range(4)],
            "server_peak_mib": peak_mib(server),
        }
