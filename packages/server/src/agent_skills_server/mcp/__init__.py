"""The Model Context Protocol, over HTTP (`http`) and stdio (`stdio`)."""
