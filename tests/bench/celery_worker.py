"""The same job as a careful Celery worker would do it.

It keeps its connections open, compiles the schema once, stores no task result, and writes the
report and the audit row in one statement. It has no claims, cache or outbox to pay for.
"""

import hashlib
import json
import os
import time
import uuid
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import jsonschema
import urllib3
from celery import Celery
from kombu import Exchange
from psycopg_pool import ConnectionPool

QUEUE = "celery"
TABLES = """
    CREATE TABLE celery_reports (id text PRIMARY KEY, verdict text, report jsonb);
    CREATE TABLE celery_calls (
        call bigserial PRIMARY KEY, id text, at timestamptz DEFAULT now(), text_sha256 text,
        model text, latency_ms integer, input_tokens integer, output_tokens integer, reply text
    )"""
WRITE = """
    WITH stored AS (INSERT INTO celery_reports VALUES (%s, %s, %s) ON CONFLICT DO NOTHING)
    INSERT INTO celery_calls (id, text_sha256, model, latency_ms, input_tokens, output_tokens, reply)
    VALUES (%s, %s, %s, %s, %s, %s, %s)"""

PROMPTS = Path(__file__).parents[2] / "prompts"
INSTRUCTIONS = (PROMPTS / "contradiction.md").read_text()
SCHEMA = json.loads((PROMPTS / "contradiction.schema.json").read_text())
VALIDATOR = jsonschema.Draft202012Validator(SCHEMA)
EVENTS = Exchange("veriqueue.events", "topic")


def make_app(broker: str) -> Celery:
    app = Celery("bench", broker=broker)
    app.conf.update(
        task_default_queue=QUEUE,
        task_default_queue_type="quorum",
        task_default_exchange_type="topic",
        task_acks_late=True,
        task_ignore_result=True,
        worker_enable_remote_control=False,
        broker_transport_options={"confirm_publish": True},
        broker_pool_limit=64,
    )
    return app


app = make_app(os.environ["AMQP_URL"])


@cache
def clients() -> tuple[urllib3.PoolManager, ConnectionPool]:
    """Made on first use, so that each forked child has its own."""
    database = ConnectionPool(
        os.environ["DATABASE_URL"], min_size=1, max_size=16, kwargs={"autocommit": True}, open=True
    )
    return urllib3.PoolManager(maxsize=128), database


def check(job: dict[str, str]) -> None:
    http, database = clients()
    request = {
        "model": "bench",
        "messages": [
            {"role": "system", "content": INSTRUCTIONS},
            {"role": "user", "content": json.dumps({"text": job["text"]})},
        ],
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "contradiction", "strict": True, "schema": SCHEMA},
        },
    }
    started = time.monotonic()
    url = f"{os.environ['OPENAI_BASE_URL']}/chat/completions"
    answer = http.request("POST", url, json=request, timeout=120).json()
    latency_ms = int((time.monotonic() - started) * 1000)
    reply, usage = answer["choices"][0]["message"]["content"], answer["usage"]
    result = json.loads(reply)
    VALIDATOR.validate(result)

    verdict = "block" if result["contradictions"] else "pass"
    digest = hashlib.sha256(job["text"].encode()).hexdigest()
    report = {"id": job["id"], "verdict": verdict, "results": result, "usage": usage}
    audit = (
        digest,
        answer["model"],
        latency_ms,
        usage["prompt_tokens"],
        usage["completion_tokens"],
    )
    with database.connection() as connection:
        connection.execute(
            WRITE, (job["id"], verdict, json.dumps(report), job["id"], *audit, reply)
        )

    event = {
        "specversion": "1.0",
        "id": str(uuid.uuid4()),
        "source": "urn:bench",
        "type": "veriqueue.job.done",
        "time": datetime.now(UTC).isoformat(),
        "data": {"id": job["id"], "verdict": verdict},
    }
    with app.producer_pool.acquire(block=True) as producer:
        key = f"job.done.{verdict}.bulk"
        producer.publish(event, exchange=EVENTS, routing_key=key, delivery_mode=2)


app.task(name="check")(check)
