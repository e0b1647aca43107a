"""The way out of a sandbox: the host makes each allowed connection, and relays its bytes."""
