"""A shop's assistant that is traced with OpenTelemetry: python traced_app.py QUESTION...

It has no code of veriqueue's. OpenTelemetry's usual variables say where its traces go, as
docs/tasks/watch-live-traffic.md shows.
"""

import sys

from openai import OpenAI
from openinference.instrumentation.openai import OpenAIInstrumentor
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

POLICY = "Goods can be returned within 30 days. A return label costs $6."


def start_tracing() -> None:
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    OpenAIInstrumentor().instrument()


def answer(client: OpenAI, user: str, question: str) -> str:
    tracer = trace.get_tracer("shop")
    with tracer.start_as_current_span("answer", attributes={"user.id": user}):
        reply = client.chat.completions.create(
            model="gpt-6-luna",
            messages=[
                {"role": "system", "content": f"Answer from this policy.\n\nContext:\n{POLICY}"},
                {"role": "user", "content": question},
            ],
        )
        return reply.choices[0].message.content or ""


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    start_tracing()
    client = OpenAI()
    for question in sys.argv[1:]:
        print(answer(client, "customer-41", question))
