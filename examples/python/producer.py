"""Publishes one job to veriqueue: python producer.py ID TEXT

Needs AMQP_URL, and pip install "pika<2": BlockingConnection is in every 1.x release.
"""

import json
import os
import sys

import pika


def publish(job: dict[str, str]) -> None:
    with pika.BlockingConnection(pika.URLParameters(os.environ["AMQP_URL"])) as broker:
        channel = broker.channel()
        # With confirms and `mandatory`, a job that the broker did not store raises an error.
        channel.confirm_delivery()
        channel.basic_publish(
            exchange="",
            routing_key="veriqueue.jobs",
            body=json.dumps(job).encode(),
            properties=pika.BasicProperties(
                content_type="application/json",
                delivery_mode=pika.DeliveryMode.Persistent,
            ),
            mandatory=True,
        )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    publish({"id": sys.argv[1], "text": sys.argv[2]})
