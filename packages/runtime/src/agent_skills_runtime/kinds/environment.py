"""`install = "..."`: a package in an environment of its own."""

from agent_skills_runtime.environments.request import Request
from agent_skills_runtime.environments.store import Store
from agent_skills_runtime.kinds.lookup import WORKER_MODULE, Found, Lookup


def find(lookup: Lookup) -> Found:
    """The package, whose environment is built now if it never was."""
    request = Request.parse(lookup.section.install or "", lookup.config)
    environment = Store(lookup.config.state).ensure(request)
    module = environment.modules[environment.entry_point(lookup.name)]
    manifest = environment.manifest(module)
    argv = [str(environment.python), "-I", "-m", WORKER_MODULE]
    return Found(
        manifest=manifest,
        version=environment.version,
        distribution=environment.distribution,
        updated=environment.python.lstat().st_mtime,
        vet=environment.vet,
        fingerprint=environment.folder.name,
        executor=lookup.worker(manifest, argv, {"module": module}, code=lambda: [environment.folder]),
    )
