"""The command line of agent-skills."""
