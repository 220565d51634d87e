"""`jax.jit` for functions that run once, where XLA's optimisations would take most of the time."""

import functools

import jax


@functools.cache
def quick_options():
    """The options that shorten compilation, of those that this version of XLA has."""
    options = {"xla_backend_optimization_level": 0, "xla_cpu_use_fusion_emitters": False}
    try:
        jax.jit(lambda: 0, compiler_options=options)()
    except jax.errors.JaxRuntimeError:
        del options["xla_cpu_use_fusion_emitters"]
    return options


def quick_jit(function, **keywords):
    return jax.jit(function, compiler_options=quick_options(), **keywords)
