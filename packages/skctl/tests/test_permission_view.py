def test_show_tells_what_is_granted_and_how_to_grant_the_rest(skctl):
    (skctl.folder / "needy.py").write_text(
        "from agent_skills_core import *\n"
        "class Server(Settings):\n    host: str = ''\n"
        "NEEDS = Permissions(network=['a.example', 'b.example:25', '{host}'])\n"
        "@skill(effect=Effect.READ)\n"
        "def needy(given: Input, *, server: Server) -> Output:\n    'Needs hosts.'\n"
    )
    skctl.configure('[package.needy]\npath = "needy.py"\nisolation = "process"\nnetwork = ["a.example"]')
    text = " ".join(skctl("show", "needy").stdout.split())
    assert "network a.example granted network b.example:25 not granted" in text
    assert "{host} depends on a setting" in text
    assert text.endswith('[package.needy]: isolation = "sandbox" network = ["a.example", "b.example:25"]')
