from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_this_repository_runs_the_workflows_that_it_hands_out():
    def read(folder):
        return {file.name: file.read_text("utf-8") for file in (ROOT / folder).glob("*.yml")}

    assert read(".github/workflows") == read("packages/devkit/src/agent_skills_devkit/templates/workflows") != {}
