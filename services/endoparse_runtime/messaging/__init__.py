"""Messages between the stages: over Kafka in a cluster, and over queues in `serve`."""
