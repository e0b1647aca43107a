"""`isolation = "sandbox"`, on bubblewrap."""
