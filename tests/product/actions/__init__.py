"""What can happen to a World. An action is one function under @action, in a module of this folder.

It makes its choices with world.rng, runs dsver, explains the exit status and checks the promise.
If the world is not ready for it, it returns at once.
"""
import importlib
import pkgutil

WEIGHTS = {}


def action(weight):
    def register(function):
        WEIGHTS[function] = weight
        return function
    return register


for module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{module.name}")
