"""The kinds of package: each module has a `find(lookup) -> Found`."""
