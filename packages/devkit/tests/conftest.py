import shutil

import pytest
from agent_skills_devkit.scaffold import create_package


@pytest.fixture(scope="session")
def pristine(tmp_path_factory):
    return create_package("demo", tmp_path_factory.mktemp("pristine"))


@pytest.fixture
def package(pristine, tmp_path):
    return shutil.copytree(pristine, tmp_path / "demo")


@pytest.fixture
def edit(package):
    def replace(old, new, name="src/agent_skill_demo/__init__.py"):
        text = (package / name).read_text("utf-8")
        assert old in text
        (package / name).write_text(text.replace(old, new), "utf-8")

    return replace
