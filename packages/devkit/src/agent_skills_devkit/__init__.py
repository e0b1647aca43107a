"""Scaffold, check, test and build packages of skills."""
