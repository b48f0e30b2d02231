"""Fill the kernel cache, on two cores, so that parallel test workers do not each compile the same kernels."""

import pkgutil
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module

from fogplan_core.kernel import warm_up

PACKAGES = "fogplan_core", "fogplan_planner", "fogplan_monitor", "fogplan_ranker", "fogplan.layout"
# The planner's step is one entry, which takes about as long to compile as all the others.
STEP = "fogplan_planner.step"


def compile_kernels(of_the_step):
    modules = [
        module.name
        for package in PACKAGES
        for module in pkgutil.walk_packages(import_module(package).__path__, f"{package}.")
        if not module.ispkg and module.name.startswith(STEP) == of_the_step
    ]
    for name in modules:
        import_module(name)
    warm_up(*modules)


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as pool:
        list(pool.map(compile_kernels, (True, False)))
