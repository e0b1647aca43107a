"""Prints the JSON Schema of a flow's file, for editors."""

import json
import sys

from agent_skills_flows.language.document import editor_schema

sys.stdout.write(json.dumps(editor_schema(), indent=2) + "\n")
