"""Prints whether each text may be served, as its job ends: python consumer.py

Needs AMQP_URL, and pip install "pika<2": BlockingConnection is in every 1.x release.
"""

import json
import os
import sys

import pika

# The consumer's own queue. It is durable, so it gathers events while the consumer is away.
QUEUE = "example.gate"


def consume() -> None:
    # Events can come twice and out of order. A real consumer keeps this in its database.
    revisions: dict[tuple[str, str], int] = {}
    with pika.BlockingConnection(pika.URLParameters(os.environ["AMQP_URL"])) as broker:
        channel = broker.channel()
        channel.queue_declare(QUEUE, durable=True, arguments={"x-queue-type": "quorum"})
        for routing_key in ("job.#", "review.decided"):
            channel.queue_bind(QUEUE, "veriqueue.events", routing_key)
        channel.basic_qos(prefetch_count=100)
        print("waiting for events", file=sys.stderr)

        for delivery, _properties, body in channel.consume(QUEUE):
            # These are None only when consume() is given a time-out.
            assert delivery and delivery.delivery_tag and body
            job = json.loads(body)["data"]
            key = (job["batch"], job["id"])
            if job["revision"] > revisions.get(key, 0):
                revisions[key] = job["revision"]
                action = "serve" if job["serve"] else "hold"
                print(f"{action} {job['id']!r}: {job['verdict']}", flush=True)
            channel.basic_ack(delivery.delivery_tag)


if __name__ == "__main__":
    consume()
