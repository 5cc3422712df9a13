"""Connections to Kafka that the worker and the commands share."""
