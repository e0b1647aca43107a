import json
import shutil
from pathlib import Path


def test_a_new_key_signs_a_folder_that_a_host_then_offers(skctl):
    shutil.copytree(Path(__file__).parents[3] / "examples/commands/word_count", skctl.folder / "words")
    key = skctl.json("sign", "--new-key", "key.pem")["key"]
    assert skctl("sign", "--key", "key.pem", "words").stdout == f"signed words 1.0.0 with {key}\n"
    (skctl.folder / "skills.toml").write_text(
        f'[package.words]\ncommand = "words"\n[trust]\nkeys = {json.dumps([key])}'
    )
    assert [skill["name"] for skill in skctl.json("list")] == ["count_words"]
