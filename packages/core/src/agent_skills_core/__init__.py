"""Write typed skills for AI agents: the contract, the call kernel and a test kit."""
