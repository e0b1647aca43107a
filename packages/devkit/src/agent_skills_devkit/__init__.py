"""Scaffold, check, test and build packages of skills. Its interface is `skctl`."""
