//! The RabbitMQ side of veriqueue.
