"""Setting JAX up for the runner, so that the program does not notice it."""

import logging
import sys
import warnings
from typing import Any

import stridex  # noqa: F401 - it imports JAX without drawing from NumPy's global stream

# isort: split
import jax
from jax.experimental.compilation_cache import compilation_cache

from stridex._runner import cache
from stridex._runner.launching import Region
from stridex._runner.spans import Span
from stridex._runner.tallies import Tally
from stridex._runner.watcher import Watcher
from stridex._runtime.placement import first_device, host_device

_LARGE = 2**20  # bytes of arrays, from which an accelerator gets a region
_JAXS_OWN = 2**27  # bytes of the process's peak
_SLACK = 2**26
_NOISE = (r"Error (reading|writing) persistent compilation cache entry", r"os\.fork\(\) was called")

if sys.platform != "win32":
    import resource


class Engine:
    def __init__(self) -> None:
        self.accelerator: Any = None
        for message in _NOISE:
            warnings.filterwarnings("ignore", message)
        if not logging.getLogger("jax").level:  # else it follows the program's own logging
            logging.getLogger("jax").setLevel(logging.ERROR)
        config: Any = jax.config
        if config.jax_compilation_cache_dir is None and (folder := cache.folder()) is not None:
            config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
            compilation_cache.set_cache_dir(folder)
            compilation_cache.reset_cache()

    def use_device(self, name: str) -> None:
        platform, _, number = name.strip().lower().partition(":")
        try:
            self.accelerator = jax.local_devices(backend=platform)[int(number or 0)]
        except (RuntimeError, ValueError, IndexError):
            found = ", ".join(f"{each.platform}:{each.id}" for each in dict.fromkeys([*jax.devices(), host_device()]))
            advice = "A GPU needs `pip install 'stridex[cuda]'`, and a TPU `pip install 'stridex[tpu]'`"
            raise ValueError(f"there is no device {name!r}; JAX finds {found}. {advice}") from None

    def device_for(self, size: int) -> Any:
        device = self.accelerator if self.accelerator is not None and size >= _LARGE else host_device()
        return None if device == first_device() and jax.default_device.value is None else device

    def spare_memory(self, size: int) -> int:
        """As much again as the program has needed."""
        peak = 4 * size
        if sys.platform != "win32":
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return max(peak - _JAXS_OWN - size, size) + _SLACK

    def region(self, span: Span, tally: Tally, watcher: Watcher, *, is_long: bool) -> Region:
        leaves_last = span.is_loop and (is_long or span.scope.is_module)
        return Region(span, tally, self, leaves_last=leaves_last, is_eager=watcher.is_eager)
