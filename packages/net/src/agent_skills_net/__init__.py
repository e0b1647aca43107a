"""The HTTP client that skills are handed: pooled, guarded and with typed errors."""
