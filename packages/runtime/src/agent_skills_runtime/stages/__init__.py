"""The stages of the call path. `pipeline.py` puts them in order."""
