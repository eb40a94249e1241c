"""What attackers work from. `written`, `mapped` and `merged` each read a file into a `Sight`."""


def __getattr__(name):  # only until importers have switched
    from importlib import import_module

    homes = {"Guess": "interface", "Sight": "evidence.sight", "Learner": "evidence.learner"}
    if name not in homes:
        raise AttributeError(name)
    return getattr(import_module(f"hideflow.attacks.{homes[name]}"), name)
