"""The one interpreter of flows, for runs in memory, dry runs and durable runs."""
