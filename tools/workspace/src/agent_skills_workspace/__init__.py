"""skill-repo: the graph, affected packages, contract gate and releases of a monorepo of skills."""
