"""The REST interface: calls, files and the OpenAPI document."""
