"""`python -m agent_skills_workspace`."""

from agent_skills_workspace.cli import main

raise SystemExit(main())
