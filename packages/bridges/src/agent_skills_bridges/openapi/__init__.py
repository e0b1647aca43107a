"""`openapi = "spec.yaml"`: each operation of an HTTP service is a skill."""
